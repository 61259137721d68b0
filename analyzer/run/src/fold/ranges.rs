//! Sets of numbers kept as ranges, which stay small because Spark counts its ids up from zero.

use std::collections::BTreeMap;

/// More than this many gaps arise only where events were dropped wholesale.
pub(super) const MAX_RANGES: usize = 50_000;

/// Disjoint ranges that do not touch: start to end, the end excluded.
#[derive(Default)]
pub(super) struct Ranges(pub BTreeMap<u64, u64>);

impl Ranges {
    /// Returns false if all of it was there already.
    pub fn add(&mut self, start: u64, mut end: u64) -> bool {
        while let Some((&next_start, next_end)) = self.0.range_mut(..=end).next_back()
            && *next_end >= start
        {
            if next_start <= start {
                let grows = end > *next_end;
                *next_end = end.max(*next_end);
                return grows;
            }
            end = end.max(*next_end);
            self.0.remove(&next_start);
        }
        self.0.insert(start, end);
        true
    }
}

#[derive(Default)]
pub(crate) struct IdSet {
    ranges: Ranges,
    count: u64,
}

impl IdSet {
    /// Returns whether the id is new.
    pub fn insert(&mut self, id: u64) -> bool {
        let id = id.min(u64::MAX - 1);
        let is_new = self.ranges.add(id, id + 1);
        self.count += u64::from(is_new);
        if self.ranges.0.len() > MAX_RANGES {
            // An id this old may be forgotten: it will not come a second time now.
            self.ranges.0.pop_first();
        }
        is_new
    }

    pub fn contains(&self, id: u64) -> bool {
        self.ranges.0.range(..=id).next_back().is_some_and(|(_, &end)| id < end)
    }

    pub fn len(&self) -> u64 {
        self.count
    }
}
