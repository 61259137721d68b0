//! How much of the JVM's resident memory is heap.

use std::ops::Range;

use corefit_record::HeapMethod;

use super::heap_range;
use crate::kernel::procfs::Status;

const CHUNK_BYTES: u64 = 64 << 20;

pub enum Heap {
    Located(ResidentPages),
    InSharedMemory,
    Unknown,
}

impl Heap {
    pub fn find(collectors: &str, heap_max_bytes: u64) -> Self {
        if collectors.contains("ZGC") {
            return Self::InSharedMemory;
        }
        let range = heap_range::find(heap_max_bytes);
        let pages = range.filter(|_| !crate::faults::is_provoked("hidden-heap"));
        let pages = pages.map(ResidentPages::new);
        pages
            .and_then(|mut pages| pages.count(true).and(Some(pages)))
            .map_or(Self::Unknown, Self::Located)
    }

    pub fn method(&self) -> HeapMethod {
        match self {
            Self::Located(_) => HeapMethod::AddressRange,
            Self::InSharedMemory => HeapMethod::SharedMemory,
            Self::Unknown => HeapMethod::UsedHeap,
        }
    }

    /// The part of `jvm`'s anonymous and shared memory that is heap. `may_have_shrunk` costs more.
    pub fn resident_bytes(
        &mut self,
        jvm: &Status,
        used_bytes: u64,
        may_have_shrunk: bool,
    ) -> Option<u64> {
        match self {
            Self::Located(pages) => pages.count(may_have_shrunk),
            Self::InSharedMemory => Some(jvm.shared_bytes),
            Self::Unknown => Some(used_bytes),
        }
    }
}

/// Counts the resident pages of an address range.
pub struct ResidentPages {
    range: Range<u64>,
    /// A chunk that was wholly resident stays so until the JVM gives memory back.
    is_full: Vec<bool>,
    flags: Vec<u8>,
}

impl ResidentPages {
    fn new(range: Range<u64>) -> Self {
        let chunks = (range.end - range.start).div_ceil(CHUNK_BYTES) as usize;
        let flags = vec![0; CHUNK_BYTES as usize / rustix::param::page_size()];
        Self { range, is_full: vec![false; chunks], flags }
    }

    fn count(&mut self, recount_full_chunks: bool) -> Option<u64> {
        let page_bytes = rustix::param::page_size() as u64;
        let mut total_bytes = 0;
        let starts = self.range.clone().step_by(CHUNK_BYTES as usize);
        for (start, is_full) in starts.zip(&mut self.is_full) {
            let bytes = CHUNK_BYTES.min(self.range.end - start);
            if *is_full && !recount_full_chunks {
                total_bytes += bytes;
                continue;
            }
            let flags = &mut self.flags[..bytes.div_ceil(page_bytes) as usize];
            // SAFETY: `flags` has a byte for each page asked about. mincore only reads page
            // tables, so a range that is not mapped is an error and touches nothing.
            if unsafe { libc::mincore(start as *mut _, bytes as usize, flags.as_mut_ptr()) } != 0 {
                return None;
            }
            let pages: u32 = flags.iter().map(|flag| u32::from(flag & 1)).sum();
            *is_full = pages as usize == flags.len();
            total_bytes += u64::from(pages) * page_bytes;
        }
        Some(total_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn touched_pages_are_counted_and_reserved_ones_are_not() {
        // Large zeroed allocations are fresh mappings, untouched but for the allocator's header.
        let mut block = vec![0_u8; 200 << 20];
        let skipped = block.as_ptr().align_offset(4 << 20);
        let start = block.as_ptr() as u64 + skipped as u64;
        let mut pages = ResidentPages::new(start..start + (160 << 20));
        block[skipped..skipped + (70 << 20)].fill(1);
        std::hint::black_box(&block);
        for recount in [true, false] {
            // A huge page may bring its neighbours in.
            assert!(((70 << 20)..=(72 << 20)).contains(&pages.count(recount).unwrap()));
        }
        assert_eq!(pages.is_full, [true, false, false]);
    }

    #[test]
    fn outside_a_jvm_the_heap_is_unknown() {
        assert_eq!(Heap::find("G1 Young Generation", 1 << 30).method(), HeapMethod::UsedHeap);
    }
}
