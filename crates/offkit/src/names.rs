//! Names of files and kernels: made safe, made readable, and made comparable across builds.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex_lite::Regex;

/// What follows the last slash or backslash.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// At most `longest` characters of `name`, each of them safe in a file name on any system.
pub(crate) fn portable(name: &str, longest: usize) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    name.chars().take(longest).map(safe).collect()
}

/// A kernel's name as its source spells it; the name itself if it is not mangled or cannot be read.
pub fn demangle(name: &str) -> Cow<'_, str> {
    /// A short name can refer back to itself until it expands to gigabytes.
    struct Bounded(String);

    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() < 64 << 10 { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut out = Bounded(String::new());
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    match symbol.map(|symbol| symbol.structured_demangle(&mut out, &Default::default())) {
        Some(Ok(())) => out.0.into(),
        _ => name.into(),
    }
}

/// A demangled kernel name without the parts that change from one build to the next: the hashes
/// in the names of file-local things, and the versions and architectures in Thrust's and CUB's.
pub(crate) fn stable_kernel_name(demangled: &str) -> Cow<'_, str> {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(THRUST_|CUB_|ROCPRIM_|_V_)\d+\w*|(_INTERNAL_|_GLOBAL__N_)\w+")
            .expect("the pattern is valid")
    });
    VOLATILE.replace_all(demangled, "$1$2")
}

/// A file name without its version numbers and build hashes.
pub(crate) fn stable_file_name(name: &str) -> Cow<'_, str> {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"-[0-9a-f]{8}\b|[-.]\d+(\.\d+)*").expect("the pattern is valid")
    });
    VOLATILE.replace_all(name, "")
}
