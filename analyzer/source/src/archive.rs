//! Zip archives, as the History Server hands them out. Members are streamed, never extracted.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use crate::file::Stream;
use crate::layout::is_hidden;
use crate::{Error, File};

pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";

pub(crate) fn list(archive: &File) -> Result<Vec<File>, Error> {
    let stored = Arc::new(seekable(archive)?);
    let damaged = |error| {
        let cause = format!("the zip archive is incomplete or damaged ({error}): fetch it again");
        Error::unreadable(&archive.name, cause)
    };
    let mut zip = ZipArchive::new(io::BufReader::new(&*stored)).map_err(damaged)?;
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let member = zip.by_index_raw(index).map_err(damaged)?;
        let path = String::from_utf8_lossy(member.name_raw()).replace('\\', "/");
        if member.is_dir() || path.split('/').any(|name| name != "." && is_hidden(name)) {
            continue;
        }
        let (method, encrypted) = (member.compression(), member.encrypted());
        let (start, length) = (member.data_start().unwrap_or(0), member.compressed_size());
        let (size, checksum) = (member.size(), member.crc32());
        let stored = stored.clone();
        files.push(File::new(format!("{}/{path}", archive.name), Some(size), move || {
            let packed = Slice { file: stored.clone(), offset: start }.take(length);
            let unpacked: Stream = match method {
                _ if encrypted => return Err(io::Error::other("it is encrypted: unzip it first")),
                CompressionMethod::Stored => Box::new(packed),
                CompressionMethod::Deflated => Box::new(DeflateDecoder::new(packed)),
                _ => return Err(io::Error::other("unknown zip method: unzip it first")),
            };
            Ok(Box::new(Checked { bytes: flate2::CrcReader::new(unpacked), checksum }))
        }));
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

/// A zip's index is at its end, so a pipe or a download goes through a nameless temporary file.
fn seekable(archive: &File) -> Result<fs::File, Error> {
    let failed = |error| Error::unreadable(&archive.name, error);
    if let Some(path) = &archive.seekable_path {
        return fs::File::open(path).map_err(failed);
    }
    let mut copy = tempfile::tempfile().map_err(|error| {
        Error::unreadable(&archive.name, format!("no temporary file ({error}): set TMPDIR"))
    })?;
    io::copy(&mut archive.open()?, &mut copy).map_err(failed)?;
    Ok(copy)
}

/// Reads at its own offset, so that several members can be read at once.
struct Slice {
    file: Arc<fs::File>,
    offset: u64,
}

impl Read for Slice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

struct Checked {
    bytes: flate2::CrcReader<Stream>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.bytes.crc().sum() != self.checksum {
            return Err(io::Error::other("its zip checksum is wrong: fetch it again"));
        }
        Ok(count)
    }
}
