//! Prints a profile by name: `list_methods PROFILE JAR`, or `list_methods APK`.

use std::path::PathBuf;

use art_profile::{Contents, DexSet, Limits, ProfileFile, text};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let profile_path =
        paths.next().ok_or("usage: list_methods PROFILE JAR, or list_methods APK")?;
    let jar_path = paths.next().unwrap_or_else(|| profile_path.clone());
    let (profile, jar) = (std::fs::read(&profile_path)?, std::fs::read(&jar_path)?);

    // A file's name stands for that file in any folder of the device.
    let name = jar_path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut dex_files = DexSet::new();
    dex_files.add(name, &jar, Limits::default())?;

    let file = ProfileFile::parse(&profile, Limits::default())?;
    let lines = match &file.contents {
        Contents::Boot(boot) => text::list_boot_profile(boot, &dex_files).collect(),
        Contents::Compilation(profile) => text::list_profile(profile, &dex_files),
    };
    lines?.iter().for_each(|line| println!("{line}"));
    file.damage.map_or(Ok(()), |damage| Err(damage.into()))
}
