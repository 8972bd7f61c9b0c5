//! From text to profiles.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use super::rule::{self, Rule, Target};
use super::{Reason, TextError, Unresolved};
use crate::dex::mutf8;
use crate::{BootProfileBuilder, DexFile, DexProfile, DexSet, FileError, Profile, Version};

/// Makes a boot profile of the methods in `text`, in order. Their flags are ignored.
///
/// # Errors
///
/// If `text` is not text, a DEX file is damaged, or a location is too long.
pub fn resolve_boot_profile(
    text: &[u8],
    dex_files: &DexSet<'_>,
) -> Result<(BootProfileBuilder, Vec<Unresolved>), TextError> {
    let class_path = ClassPath::new(dex_files);
    let mut builder = BootProfileBuilder::new();
    let unresolved = apply_rules(text, |rule| {
        if rule.annotation.is_some() || matches!(rule.target, Target::Class) {
            return Err(Reason::NotInBootProfile.into());
        }
        let home = class_path.home_of(rule.class)?;
        for method in home.methods(rule)? {
            let added = builder.add(home.file.location(), method);
            added.map_err(|error| Failure::Text(TextError::Location(error)))?;
        }
        Ok(())
    })?;
    Ok((builder, unresolved))
}

/// Makes a profile of the classes and methods in `text`, ready to be written as `version`.
///
/// # Errors
///
/// If `text` is not text or a DEX file is damaged.
pub fn resolve_profile(
    text: &[u8],
    dex_files: &DexSet<'_>,
    version: Version,
) -> Result<(Profile, Vec<Unresolved>), TextError> {
    let class_path = ClassPath::new(dex_files);
    let mut draft = Draft { version, entries: BTreeMap::new(), extras: BTreeMap::new() };
    let unresolved = apply_rules(text, |rule| draft.add(rule, class_path.home_of(rule.class)?))?;

    let mut extras: Vec<_> = draft.extras.into_iter().collect();
    extras.sort_by_key(|&(_, position)| position);
    let mut profile = Profile {
        dex_files: draft.entries.into_values().collect(),
        extra_descriptors: extras.iter().map(|(name, _)| mutf8::encode(name).into()).collect(),
        ..Profile::default()
    };
    if version.is_metadata() {
        profile.complete_from_dex(dex_files);
    }
    Ok((profile, unresolved))
}

/// What stops one line, or the whole text.
enum Failure {
    Line(Reason),
    Text(TextError),
}

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self::Line(reason)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Text(error.into())
    }
}

/// Has `apply` take each rule. It must change nothing when it fails.
fn apply_rules(
    text: &[u8],
    mut apply: impl FnMut(&Rule<'_>) -> Result<(), Failure>,
) -> Result<Vec<Unresolved>, TextError> {
    let mut unresolved = Vec::new();
    let mut attempt = |line: &str| apply(&Rule::parse(line)?);
    for (line, text) in rule::lines(&rule::decode(text)?) {
        let mut outcome = attempt(text);
        // Names may contain spaces, so these count as stray only once the line fails with them.
        if matches!(outcome, Err(Failure::Line(reason)) if reason != Reason::Mapping)
            && text.contains(char::is_whitespace)
        {
            outcome = attempt(&text.replace(char::is_whitespace, ""));
        }
        match outcome {
            Ok(()) => {}
            Err(Failure::Line(reason)) => {
                unresolved.push(Unresolved { line, text: text.into(), reason })
            }
            Err(Failure::Text(error)) => return Err(error),
        }
    }
    Ok(unresolved)
}

/// DEX files in search order, each with the definition of each type that it defines.
struct ClassPath<'set>(Vec<(DexFile<'set>, BTreeMap<u32, u32>)>);

/// The DEX file that a class belongs to.
struct Home<'set> {
    position: usize,
    file: DexFile<'set>,
    /// `None` for an array.
    class_def: Option<u32>,
}

impl<'set> ClassPath<'set> {
    fn new(dex_files: &'set DexSet<'_>) -> Self {
        let with_definitions = |file: DexFile<'set>| {
            let dex = file.dex();
            // Methods refer to their class in 16 bits, so there is nothing to find beyond that.
            (file, (0..=0xffff).map_while(|def| Some((dex.class_def_type(def)?, def))).collect())
        };
        Self(dex_files.iter().map(with_definitions).collect())
    }

    /// An array belongs with its element, and an array of primitives to the first DEX file.
    fn home_of(&self, class: &str) -> Result<Home<'set>, Failure> {
        let element = class.trim_start_matches('[');
        for (position, &(file, ref definitions)) in self.0.iter().enumerate() {
            let index = file.locate(file.dex().find_type(element))?;
            let class_def = index.and_then(|index| definitions.get(&index).copied());
            if class_def.is_some() || !element.starts_with('L') {
                return Ok(Home {
                    position,
                    file,
                    class_def: class_def.filter(|_| element == class),
                });
            }
        }
        Err(Reason::UnknownClass.into())
    }
}

impl Home<'_> {
    fn methods(&self, rule: &Rule<'_>) -> Result<Vec<u32>, Failure> {
        let Self { file, class_def, .. } = *self;
        Ok(match rule.target {
            Target::Class => Vec::new(),
            Target::Method(name) => {
                vec![file.locate(file.dex().find_method(name))?.ok_or(Reason::UnknownMethod)?]
            }
            Target::AllMethods => {
                file.locate(file.dex().methods_with_code(class_def.ok_or(Reason::UnknownMethod)?))?
            }
        })
    }
}

/// A compilation profile in the making.
struct Draft {
    version: Version,
    /// By annotation and by the position of the DEX file, so that the order of lines is not kept.
    entries: BTreeMap<(Option<String>, usize), DexProfile>,
    /// The extra descriptors, each with its position.
    extras: BTreeMap<String, usize>,
}

impl Draft {
    fn add(&mut self, rule: &Rule<'_>, home: Home<'_>) -> Result<(), Failure> {
        let methods = home.methods(rule)?.into_iter().map(u16::try_from);
        let methods: Vec<_> = methods.collect::<Result<_, _>>().map_err(|_| Reason::NoIndex)?;
        let class = match rule.target {
            Target::Method(_) | Target::AllMethods if rule.flags.is_empty() => {
                return Err(Reason::NoFlags.into());
            }
            Target::Method(_) => None,
            Target::Class | Target::AllMethods => Some(self.type_index(rule.class, home.file)?),
        };
        let entry = self.entries.entry((rule.annotation.map(String::from), home.position));
        let entry = entry.or_insert_with(|| empty_entry(home.file, rule.annotation));
        entry.classes.extend(class);
        for method in methods {
            *entry.methods.entry(method).or_default() |= rule.flags;
        }
        Ok(())
    }

    /// The index of `class` in `file`, or else among the extra descriptors that follow its types.
    fn type_index(&mut self, class: &str, file: DexFile<'_>) -> Result<u16, Failure> {
        let narrow = |index: usize| u16::try_from(index).ok().filter(|&index| index < u16::MAX);
        if let Some(index) = file.locate(file.dex().find_type(class))? {
            return Ok(narrow(index as usize).ok_or(Reason::NoIndex)?);
        }
        let position = self.extras.get(class).copied().unwrap_or(self.extras.len());
        let index = narrow(position.saturating_add(file.dex().type_count() as usize));
        let index = index.filter(|_| self.version.is_sectioned()).ok_or(Reason::NoIndex)?;
        self.extras.insert(class.into(), position);
        Ok(index)
    }
}

fn empty_entry(file: DexFile<'_>, annotation: Option<&str>) -> DexProfile {
    let mut entry = DexProfile::new(file.key());
    if let Some(annotation) = annotation {
        entry.key.push(b':');
        entry.key.extend(annotation.bytes());
    }
    entry.checksum = Some(file.checksum());
    entry.method_count = Some(file.dex().method_count());
    entry.type_count = Some(file.dex().type_count());
    entry
}
