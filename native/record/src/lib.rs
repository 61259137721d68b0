//! The agent's records, their encoding and the ring file. `docs/record-format.md` has the bytes.

pub mod batch;
mod cpu;
pub mod frame;
mod record;
pub mod ring;

pub use cpu::{CpuByKind, CpuKind};
pub use frame::Frame;
pub use record::*;

/// The encoding is not self-describing: any change to a record's fields needs a new version, with
/// the old one's types kept for reading.
pub const FORMAT_VERSION: u8 = 2;

/// Why stored records cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("its records are in format {0}, from a newer agent: upgrade corefit to read them")]
    NewerFormat(u32),
    #[error("it is damaged")]
    Damaged,
}

/// Refuses the versions that this build does not know.
pub fn check_version(version: u32) -> Result<(), ReadError> {
    match version {
        0 => Err(ReadError::Damaged),
        known if known <= FORMAT_VERSION.into() => Ok(()),
        newer => Err(ReadError::NewerFormat(newer)),
    }
}
