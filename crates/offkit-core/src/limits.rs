//! Bounds on the work that untrusted input can cause.

/// How far untrusted input may expand and nest.
///
/// ```
/// let limits = offkit_core::Limits::default().with_max_expanded(64 << 20);
/// assert_eq!(limits.max_depth, 8);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes that one compressed stream may expand to. The default is 16 GiB.
    pub max_expanded: u64,
    /// The most containers that may lie one inside another. The default is 8.
    pub max_depth: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_expanded: 16 << 30, max_depth: 8 }
    }
}

impl Limits {
    /// These limits with another [`max_expanded`](Self::max_expanded).
    #[must_use]
    pub const fn with_max_expanded(self, max_expanded: u64) -> Self {
        Self { max_expanded, ..self }
    }

    /// These limits with another [`max_depth`](Self::max_depth).
    #[must_use]
    pub const fn with_max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }
}
