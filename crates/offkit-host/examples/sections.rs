//! Lists the sections of an ELF, PE or COFF file, or of each one in a static archive.
//!
//! `cargo run -p offkit-host --example sections -- testdata/host/gnu.a`

use offkit_host::{Archive, Host};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: sections FILE")?)?;
    if !Archive::sniff(&data) {
        return Ok(list(&data)?);
    }
    for member in Archive::parse(&data)?.members() {
        let member = member?;
        println!("{}:", member.name.escape_ascii());
        if Host::sniff(member.data) {
            list(member.data).map_err(|error| error.at(member.offset))?;
        }
    }
    Ok(())
}

fn list(data: &[u8]) -> offkit_host::Result<()> {
    for section in Host::parse(data)?.sections() {
        println!("{:>10} {}", section.data()?.len(), section.name().escape_ascii());
    }
    Ok(())
}
