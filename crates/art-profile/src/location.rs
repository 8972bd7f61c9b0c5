//! How ART names one DEX file of a JAR or APK.

/// A location such as `/system/framework/services.jar!classes2.dex`, taken apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location<'a> {
    /// The path of the JAR, APK or bare DEX file.
    pub(crate) path: &'a [u8],
    /// The position in multidex order, from 0.
    pub(crate) position: u32,
}

impl<'a> Location<'a> {
    /// The second DEX file is `PATH!classes2.dex`, or `PATH!1` in recent ART.
    pub(crate) fn parse(location: &'a [u8]) -> Self {
        let later = rsplit(location, b'!').and_then(|(path, entry)| {
            let position = entry_position(entry).or_else(|| number(entry))?;
            (position > 0).then_some(Self { path, position })
        });
        later.unwrap_or(Self { path: location, position: 0 })
    }
}

/// The position in multidex order of a zip entry such as `classes2.dex`.
pub(crate) fn entry_position(entry: &[u8]) -> Option<u32> {
    match entry.strip_prefix(b"classes")?.strip_suffix(b".dex")? {
        b"" => Some(0),
        b"1" => None,
        digits => number(digits)?.checked_sub(1),
    }
}

/// The zip entry at a position in multidex order.
#[cfg(any(feature = "compilation", feature = "dex"))]
pub(crate) fn entry_name(position: u32) -> alloc::string::String {
    match position {
        0 => "classes.dex".into(),
        _ => alloc::format!("classes{}.dex", u64::from(position).saturating_add(1)),
    }
}

#[cfg(any(feature = "compilation", feature = "dex"))]
impl Location<'_> {
    pub(crate) fn to_vec(self) -> alloc::vec::Vec<u8> {
        match self.position {
            0 => self.path.to_vec(),
            later => [self.path, b"!", entry_name(later).as_bytes()].concat(),
        }
    }

    /// The same location without its folders.
    pub(crate) fn base(self) -> Self {
        Self { path: rsplit(self.path, b'/').map_or(self.path, |(_, name)| name), ..self }
    }
}

/// What lies before and after the last `separator`.
pub(crate) fn rsplit(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let (before, rest) = bytes.split_at_checked(bytes.iter().rposition(|&b| b == separator)?)?;
    Some((before, rest.get(1..)?))
}

/// A positive decimal number with no sign or leading zero.
fn number(digits: &[u8]) -> Option<u32> {
    let is_plain = matches!(digits.first(), Some(b'1'..=b'9'));
    str::from_utf8(digits).ok().filter(|_| is_plain)?.parse().ok()
}
