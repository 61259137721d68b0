//! Any bytes, as any codec's stream or as a zip archive.

#![no_main]

use std::io::Read;

use corefit_source::{File, Log, codec};

const MAGICS: [&[u8]; 8] = [
    b"",
    b"LZ4Block",
    b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01",
    b"ZV",
    b"\x28\xb5\x2f\xfd",
    b"\x1f\x8b\x08",
    b"PK\x03\x04",
    b"\xff\xfe",
];
/// A few bytes of zstd can honestly stand for gigabytes.
const MAX_TEXT_BYTES: u64 = 1 << 20;

fn text_of(stored: impl Read + Send) -> Vec<u8> {
    let mut text = Vec::new();
    if let Ok(decoded) = codec::decode(stored, |_| {}) {
        let _ = decoded.take(MAX_TEXT_BYTES).read_to_end(&mut text);
    }
    text
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, rest @ ..] = input else { return };
    let stored = [MAGICS[usize::from(*choice) % MAGICS.len()], rest].concat();
    text_of(stored.as_slice());
    if let Ok(Some(logs)) = Log::single(File::in_memory("log", stored)).unzip() {
        for stored in logs.iter().flat_map(|log| &log.parts).flat_map(File::open) {
            text_of(stored);
        }
    }
});
