//! The syntax of profile text.

use alloc::borrow::Cow;

use super::{Reason, TextError};
use crate::MethodFlags;
use crate::dex::mutf8;

/// What one line asks for.
pub(super) struct Rule<'a> {
    pub(super) annotation: Option<&'a str>,
    pub(super) flags: MethodFlags,
    pub(super) class: &'a str,
    pub(super) target: Target<'a>,
}

pub(super) enum Target<'a> {
    Class,
    /// One method, by its whole name.
    Method(&'a str),
    /// The class and each of its methods that has code.
    AllMethods,
}

pub(super) fn decode(text: &[u8]) -> Result<Cow<'_, str>, TextError> {
    if text.contains(&0) { Err(TextError::NotUtf8) } else { Ok(mutf8::decode(text)) }
}

/// The lines that say something, each with its number and without its comment.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // Files that were joined have a byte order mark on later lines too.
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let rules = lines.map(|line| line.split_once('#').map_or(line, |(rule, _comment)| rule));
    (1..)
        .zip(rules.map(move |rule| rule.trim_matches(is_padding)))
        .filter(|(_, rule)| !rule.is_empty())
}

impl<'a> Rule<'a> {
    pub(super) fn parse(line: &'a str) -> Result<Self, Reason> {
        let (annotation, line) = match line.strip_prefix('{').map(|rest| rest.split_once('}')) {
            Some(Some((annotation, rest))) if is_package(annotation) => (Some(annotation), rest),
            Some(_) => return Err(Reason::Syntax),
            None => (None, line),
        };
        let (flags, name) = split_flags(line);
        let (class, member) = name.split_once("->").map_or((name, None), |(c, m)| (c, Some(m)));
        let has_wildcard = |part: &str| part.contains(['*', '?']);
        if has_wildcard(class) || member.is_some_and(|member| member != "*" && has_wildcard(member))
        {
            return Err(Reason::Wildcard);
        }
        if !is_descriptor(class) {
            let is_mapping = line.contains(" -> ") && !line.contains(';');
            return Err(if is_mapping { Reason::Mapping } else { Reason::Syntax });
        }
        let target = match member {
            None if flags.is_empty() => Target::Class,
            None => return Err(Reason::FlagsOnClass),
            Some("*") => Target::AllMethods,
            Some(member) if member.contains('+') => return Err(Reason::InlineCaches),
            Some(member) if member.contains('(') && member.contains(')') => Target::Method(name),
            Some(_) => return Err(Reason::Syntax),
        };
        Ok(Self { annotation, flags, class, target })
    }
}

fn split_flags(line: &str) -> (MethodFlags, &str) {
    let mut flags = MethodFlags::NONE;
    let rest = line.trim_start_matches(|c: char| {
        let letter = MethodFlags::LETTERS.iter().find(|(_, letter)| c.eq_ignore_ascii_case(letter));
        letter.inspect(|(flag, _)| flags |= *flag).is_some()
    });
    (flags, rest)
}

fn is_package(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == ':' || c.is_whitespace())
}

/// Whether `name` is a class, or an array of anything.
fn is_descriptor(name: &str) -> bool {
    let element = name.trim_start_matches('[');
    let dimensions = name.len().saturating_sub(element.len());
    match element.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')) {
        _ if dimensions > 255 => false,
        Some(class) => !class.is_empty() && !class.contains([';', '.']),
        None => dimensions > 0 && matches!(element, "B" | "C" | "D" | "F" | "I" | "J" | "S" | "Z"),
    }
}
