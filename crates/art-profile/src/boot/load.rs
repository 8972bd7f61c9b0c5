//! Tying a boot profile to the DEX files that a caller has open.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::iter::FusedIterator;

use super::{BootMethods, BootProfile};
use crate::location::Location;

impl<'data> BootProfile<'data> {
    /// The methods in order, each as its DEX file's position in `locations` and its index there.
    ///
    /// Locations are compared whole, as ART does. `PATH!1` and `PATH!classes2.dex` are the same.
    ///
    /// # Errors
    ///
    /// If the profile has locations that `locations` lacks.
    pub fn load(
        &self,
        locations: &[impl AsRef<[u8]>],
    ) -> Result<LoadedMethods<'data>, MissingLocations> {
        let mut supplied = BTreeMap::new();
        for (position, location) in locations.iter().enumerate() {
            supplied.entry(Location::parse(location.as_ref())).or_insert(position);
        }
        let (mut positions, mut missing) = (Vec::new(), Vec::new());
        for location in self.locations() {
            match supplied.get(&Location::parse(location)) {
                Some(&position) => positions.push(position),
                None => missing.push(location.to_vec()),
            }
        }
        if missing.is_empty() {
            Ok(LoadedMethods { methods: self.methods(), positions })
        } else {
            Err(MissingLocations { locations: missing })
        }
    }
}

/// The iterator of [`BootProfile::load`].
#[derive(Debug, Clone)]
pub struct LoadedMethods<'data> {
    methods: BootMethods<'data>,
    /// The caller's position for each slot.
    positions: Vec<usize>,
}

impl Iterator for LoadedMethods<'_> {
    type Item = (usize, u32);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let method = self.methods.next()?;
        Some((*self.positions.get(method.slot as usize)?, method.index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.methods.size_hint()
    }
}

impl ExactSizeIterator for LoadedMethods<'_> {}
impl FusedIterator for LoadedMethods<'_> {}

/// The error of [`BootProfile::load`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingLocations {
    /// Each location of the profile that the caller did not supply.
    pub locations: Vec<Vec<u8>>,
}

impl fmt::Display for MissingLocations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.locations.join(&b", "[..]);
        write!(f, "no DEX file was supplied for {}", String::from_utf8_lossy(&names))
    }
}

impl core::error::Error for MissingLocations {}
