//! Writes each codec's framing. `tests/e2e/test_event_logs.py` has the same from real Spark.

use std::io::Write;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Codec {
    Plain,
    Zstd,
    Lz4,
    Snappy,
    Lzf,
    Gzip,
}

pub const CODECS: [Codec; 6] =
    [Codec::Plain, Codec::Zstd, Codec::Lz4, Codec::Snappy, Codec::Lzf, Codec::Gzip];
pub const SNAPPY_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

pub fn lz4_header(token: u8, fields: [u32; 3]) -> Vec<u8> {
    [&b"LZ4Block"[..], &[token], fields.map(u32::to_le_bytes).as_flattened()].concat()
}

impl Codec {
    pub fn encode(self, text: impl AsRef<[u8]>) -> Vec<u8> {
        self.in_blocks(text.as_ref(), 32 << 10).0
    }

    /// Also returns where each block ends, in the stored bytes and in the text.
    pub fn in_blocks(self, text: &[u8], block_bytes: usize) -> (Vec<u8>, Vec<(usize, usize)>) {
        let mut stored = if self == Self::Snappy { SNAPPY_HEADER.to_vec() } else { vec![] };
        let (mut ends, mut text_end) = (Vec::new(), 0);
        for block in text.chunks(block_bytes) {
            stored.extend(self.block(block));
            text_end += block.len();
            ends.push((stored.len(), text_end));
        }
        if self == Self::Lz4 {
            stored.extend(lz4_header(0x15, [0; 3]));
        }
        (stored, ends)
    }

    fn block(self, text: &[u8]) -> Vec<u8> {
        let short = |bytes: &[u8]| u16::try_from(bytes.len()).unwrap().to_be_bytes();
        match self {
            Self::Plain => text.to_vec(),
            Self::Zstd => zstd::bulk::compress(text, 1).unwrap(),
            Self::Lz4 => {
                let packed = lz4_flex::block::compress(text);
                let (token, stored) =
                    if packed.len() < text.len() { (0x25, &*packed) } else { (0x15, text) };
                let checksum = twox_hash::XxHash32::oneshot(0x9747_b28c, text) & 0x0fff_ffff;
                let header = lz4_header(token, [stored.len() as u32, text.len() as u32, checksum]);
                [&header, stored].concat()
            }
            Self::Snappy => {
                let packed = snap::raw::Encoder::new().compress_vec(text).unwrap();
                [&(packed.len() as u32).to_be_bytes()[..], &packed].concat()
            }
            Self::Lzf => match lzf::compress(text) {
                Ok(packed) => [&b"ZV\x01"[..], &short(&packed), &short(text), &packed].concat(),
                Err(_) => [&b"ZV\0"[..], &short(text), text].concat(),
            },
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(vec![], Default::default());
                encoder.write_all(text).unwrap();
                encoder.finish().unwrap()
            }
        }
    }
}

/// With each member's size after its data, as Java writes it.
pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new_stream(Vec::new());
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
