//! The resident pages of a file that does not fit its budget.
//!
//! A classic LRU list is rewritten by every read, so threads would queue for it. Here the clock
//! ticks only when a page is loaded, and a read stamps its page only if the stamp is out of date.
//! Between two loads, reads of resident pages thus write to no memory that threads share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard, ShardedLockWriteGuard};
use rustc_hash::FxHashMap;

use crate::page::{Intent, Page, Source};

pub(crate) struct Cache {
    source: Source,
    file_len: u64,
    page_size: usize,
    /// How many pages may be resident; at least 1.
    capacity: usize,
    table: ShardedLock<Table>,
}

impl Cache {
    pub(crate) fn new(source: Source, file_len: u64, page_size: usize, capacity: usize) -> Self {
        Self { source, file_len, page_size, capacity, table: ShardedLock::default() }
    }

    pub(crate) fn page_size(&self) -> usize {
        self.page_size
    }

    pub(crate) fn resident(&self) -> u64 {
        self.read().slots.values().map(|slot| slot.page.len() as u64).sum()
    }

    /// Calls `visit` with the page that holds `offset`, and the place of `offset` in that page.
    ///
    /// The offset must lie within the file.
    #[inline]
    pub(crate) fn with_page<T>(
        &self,
        offset: u64,
        intent: Intent,
        visit: impl FnOnce(&Arc<Page>, usize) -> T,
    ) -> io::Result<T> {
        let index = offset / self.page_size as u64;
        #[allow(clippy::cast_possible_truncation, reason = "less than the page size")]
        let start = (offset % self.page_size as u64) as usize;

        let table = self.read();
        if let Some(page) = table.touch(index) {
            page.prepare(intent);
            return Ok(visit(page, start));
        }
        // Running off the end of the page before is a scan too, however small its steps.
        let continues = start < 64 && table.slots.contains_key(&index.wrapping_sub(1));
        drop(table);
        Ok(visit(&self.load(index, if continues { Intent::Scan } else { intent })?, start))
    }

    /// Loads a page. Mapping, reading and unmapping all happen outside the lock.
    #[cold]
    fn load(&self, index: u64, intent: Intent) -> io::Result<Arc<Page>> {
        let evicted = self.write().evict_down_to(self.capacity - 1);
        drop(evicted);

        let offset = index * self.page_size as u64;
        let page =
            self.source.load(offset, at_most(self.page_size, self.file_len - offset), intent);
        let page = Arc::new(page?);

        let mut table = self.write();
        let resident = table.insert(index, &page);
        // Other threads may have taken the room that was made above.
        let evicted = table.evict_down_to(self.capacity);
        drop(table);
        drop(evicted);
        Ok(resident)
    }

    // No caller's code runs under the lock, and the table is sound between any two statements.
    #[inline]
    fn read(&self) -> ShardedLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> ShardedLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The smaller of a length in memory and a length in a file.
pub(crate) fn at_most(len: usize, limit: u64) -> usize {
    usize::try_from(limit).map_or(len, |limit| limit.min(len))
}

#[derive(Default)]
struct Table {
    slots: FxHashMap<u64, Slot>,
    /// `(stamp, index)` of each slot, oldest first. A stamp may lag behind its slot's.
    queue: BinaryHeap<Reverse<(u64, u64)>>,
    clock: u64,
}

struct Slot {
    page: Arc<Page>,
    stamp: AtomicU64,
}

impl Table {
    #[inline]
    fn touch(&self, index: u64) -> Option<&Arc<Page>> {
        let slot = self.slots.get(&index)?;
        if slot.stamp.load(Relaxed) != self.clock {
            slot.stamp.store(self.clock, Relaxed);
        }
        Some(&slot.page)
    }

    /// Makes `page` resident, unless another thread was quicker, and returns the resident one.
    fn insert(&mut self, index: u64, page: &Arc<Page>) -> Arc<Page> {
        // Two ticks put this page after all earlier reads and before all later ones.
        let stamp = self.clock + 1;
        self.clock += 2;
        let slot = self.slots.entry(index).or_insert_with(|| {
            self.queue.push(Reverse((stamp, index)));
            Slot { page: Arc::clone(page), stamp: stamp.into() }
        });
        Arc::clone(&slot.page)
    }

    /// Takes out the oldest pages that are not in use, until `count` remain or all are in use.
    fn evict_down_to(&mut self, count: usize) -> Vec<Slot> {
        let (mut evicted, mut in_use) = (Vec::new(), Vec::new());
        while self.slots.len() > count
            && let Some(Reverse((queued, index))) = self.queue.pop()
            && let Some(slot) = self.slots.get(&index)
        {
            let stamp = slot.stamp.load(Relaxed);
            if Arc::strong_count(&slot.page) > 1 {
                slot.stamp.store(self.clock, Relaxed);
                in_use.push(Reverse((self.clock, index)));
            } else if stamp > queued {
                self.queue.push(Reverse((stamp, index)));
            } else {
                evicted.extend(self.slots.remove(&index));
            }
        }
        self.queue.extend(in_use);
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_idle_page_goes_first() {
        let mut table = Table::default();
        let mut insert =
            |index: u8| table.insert(index.into(), &Arc::new(Page::Copied(vec![index])));
        let held = insert(0);
        for index in [4, 3, 2, 1] {
            insert(index);
        }
        table.touch(4);

        let evicted = table.evict_down_to(0);
        assert_eq!(evicted.iter().map(|slot| slot.page[0]).collect::<Vec<_>>(), [3, 2, 1, 4]);
        drop(held);
        assert_eq!(table.evict_down_to(0).len(), 1);
    }
}
