//! The block streams of Spark's Java codecs, none of which is its algorithm's standard framing.

use std::io::{self, BufRead, Read};

use super::Fault;

pub(super) const LZ4_MAGIC: &[u8] = b"LZ4Block";
pub(super) const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";
/// The most that lz4-java allows. Spark writes 32 KiB.
pub(super) const MAX_BLOCK_BYTES: usize = 32 << 20;

const LZ4_CHECKSUM_SEED: u32 = 0x9747_b28c;
const LZ4_CHECKSUM_MASK: u32 = 0x0fff_ffff;

#[derive(Clone, Copy)]
pub(super) enum Framing {
    Lz4,
    Snappy,
    Lzf,
}

impl Framing {
    pub(super) fn of(leading: &[u8]) -> Option<Self> {
        match leading {
            _ if leading.starts_with(LZ4_MAGIC) => Some(Self::Lz4),
            _ if leading.starts_with(SNAPPY_MAGIC) => Some(Self::Snappy),
            [b'Z', b'V', 0 | 1, ..] => Some(Self::Lzf),
            _ => None,
        }
    }
}

pub(super) struct Blocks<R> {
    framing: Framing,
    input: R,
    stored: Vec<u8>,
    text: Vec<u8>,
    served: usize,
    /// Only lz4 marks the end of its stream.
    awaits_end_mark: bool,
}

impl<R: BufRead> Blocks<R> {
    pub(super) fn new(framing: Framing, input: R) -> Self {
        Self { framing, input, stored: vec![], text: vec![], served: 0, awaits_end_mark: false }
    }

    fn field<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Allocates as bytes arrive, not as the header claims.
    fn read_stored(&mut self, length: usize) -> Result<(), Fault> {
        self.stored.clear();
        let count = self.input.by_ref().take(length as u64).read_to_end(&mut self.stored)?;
        if count < length { Err(Fault::Cut) } else { Ok(()) }
    }

    fn next_lz4(&mut self) -> Result<(), Fault> {
        if self.field::<8>()? != LZ4_MAGIC {
            return Err(damaged("an lz4 block has no header"));
        }
        let [token] = self.field()?;
        let stored_length = bounded("lz4", u32::from_le_bytes(self.field()?) as usize)?;
        let text_length = bounded("lz4", u32::from_le_bytes(self.field()?) as usize)?;
        let checksum = u32::from_le_bytes(self.field()?);
        self.read_stored(stored_length)?;
        self.awaits_end_mark = text_length > 0;
        match token >> 4 {
            1 => std::mem::swap(&mut self.text, &mut self.stored),
            2 => {
                self.text.resize(text_length, 0);
                let length = lz4_flex::block::decompress_into(&self.stored, &mut self.text);
                self.text.truncate(length.map_err(damaged)?);
            }
            _ => return Err(damaged("an lz4 block has an unknown method")),
        }
        let actual = twox_hash::XxHash32::oneshot(LZ4_CHECKSUM_SEED, &self.text);
        let matches = text_length == 0 || actual & LZ4_CHECKSUM_MASK == checksum;
        if self.text.len() == text_length && matches {
            Ok(())
        } else {
            Err(damaged("an lz4 block fails its checksum"))
        }
    }

    fn next_snappy(&mut self) -> Result<(), Fault> {
        let length = self.field::<4>()?;
        if SNAPPY_MAGIC.starts_with(&length) {
            // The rest of the magic, and two versions.
            return self.field::<12>().map(drop);
        }
        self.read_stored(bounded("snappy", u32::from_be_bytes(length) as usize)?)?;
        let text_length = snap::raw::decompress_len(&self.stored).map_err(damaged)?;
        self.text.resize(bounded("snappy", text_length)?, 0);
        snap::raw::Decoder::new().decompress(&self.stored, &mut self.text).map_err(damaged)?;
        Ok(())
    }

    fn next_lzf(&mut self) -> Result<(), Fault> {
        let [b'Z', b'V', compressed @ (0 | 1)] = self.field()? else {
            return Err(damaged("an lzf chunk has no header"));
        };
        let stored_length = u16::from_be_bytes(self.field()?).into();
        if compressed == 0 {
            self.read_stored(stored_length)?;
            std::mem::swap(&mut self.text, &mut self.stored);
            return Ok(());
        }
        let text_length = u16::from_be_bytes(self.field()?).into();
        self.read_stored(stored_length)?;
        self.text = lzf::decompress(&self.stored, text_length).map_err(damaged)?;
        if self.text.len() == text_length { Ok(()) } else { Err(damaged("an lzf chunk is short")) }
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.served == self.text.len() {
            if self.input.fill_buf()?.is_empty() {
                return if self.awaits_end_mark { Err(Fault::Cut.into()) } else { Ok(0) };
            }
            self.text.clear();
            self.served = 0;
            let decoded = match self.framing {
                Framing::Lz4 => self.next_lz4(),
                Framing::Snappy => self.next_snappy(),
                Framing::Lzf => self.next_lzf(),
            };
            decoded.inspect_err(|_| self.text.clear())?;
        }
        let count = (&self.text[self.served..]).read(buffer)?;
        self.served += count;
        Ok(count)
    }
}

fn bounded(codec: &'static str, bytes: usize) -> Result<usize, Fault> {
    if bytes > MAX_BLOCK_BYTES {
        return Err(Fault::Oversized { codec, bytes: bytes as u64 });
    }
    Ok(bytes)
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::Damaged(cause.to_string())
}
