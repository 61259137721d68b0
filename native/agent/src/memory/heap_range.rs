//! Finds the heap's address range in the tables that HotSpot exports for debuggers.
//!
//! Every pointer is followed through `/proc/self/mem`, where a wrong one is an error, not a crash.

use std::ffi::CStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const WORD_BYTES: u64 = size_of::<usize>() as u64;
const MAX_ENTRIES: u64 = 10_000;

struct OwnMemory(File);

impl OwnMemory {
    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; size_of::<usize>()];
        self.0.read_exact_at(&mut bytes, address).ok()?;
        Some(usize::from_ne_bytes(bytes) as u64)
    }

    /// The start of a C string: enough to tell the names wanted here.
    fn name(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = [0; 32];
        let length = self.0.read_at(&mut bytes, address).ok()?;
        bytes[..length].split(|byte| *byte == 0).next().map(<[u8]>::to_vec)
    }

    fn exported_word(&self, symbol: &CStr) -> Option<u64> {
        // SAFETY: the name is NUL-terminated, and the result is only used as a number.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) };
        self.word(address as u64).filter(|_| !address.is_null())
    }
}

/// `None` outside HotSpot, for ZGC, and for a range that cannot be this heap.
pub fn find(heap_max_bytes: u64) -> Option<Range<u64>> {
    let memory = OwnMemory(File::open("/proc/self/mem").ok()?);
    let table = memory.exported_word(c"gHotSpotVMStructs")?;
    let stride = memory.exported_word(c"gHotSpotVMStructEntryArrayStride")?;
    let type_at = memory.exported_word(c"gHotSpotVMStructEntryTypeNameOffset")?;
    let field_at = memory.exported_word(c"gHotSpotVMStructEntryFieldNameOffset")?;
    let offset_at = memory.exported_word(c"gHotSpotVMStructEntryOffsetOffset")?;
    let address_at = memory.exported_word(c"gHotSpotVMStructEntryAddressOffset")?;

    let (mut heap_pointer, mut reserved, mut start, mut size) = (None, None, None, None);
    for entry in (0..MAX_ENTRIES).map(|index| table.wrapping_add(index.wrapping_mul(stride))) {
        let column = |at: u64| memory.word(entry.wrapping_add(at));
        // The table ends with a null name, which cannot be read.
        let Some(type_name) = memory.name(column(type_at)?) else { break };
        if !matches!(&type_name[..], b"Universe" | b"CollectedHeap" | b"MemRegion") {
            continue;
        }
        match &memory.name(column(field_at)?)?[..] {
            b"_collectedHeap" => heap_pointer = column(address_at),
            b"_reserved" => reserved = column(offset_at),
            b"_start" => start = column(offset_at),
            b"_word_size" => size = column(offset_at),
            _ => {}
        }
    }
    let region = memory.word(heap_pointer?)?.checked_add(reserved?)?;
    let start = memory.word(region.checked_add(start?)?)?;
    let bytes = memory.word(region.checked_add(size?)?)?.checked_mul(WORD_BYTES)?;
    // `Runtime.maxMemory` leaves out a survivor space, so the range may be somewhat larger.
    let is_plausible = start > 0 && (heap_max_bytes..=heap_max_bytes * 2).contains(&bytes);
    is_plausible.then_some(start..start.checked_add(bytes)?)
}
