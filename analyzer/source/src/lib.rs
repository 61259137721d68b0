//! Finds Spark event logs and decodes them into text.
//!
//! [`find`] goes by names alone, so that listing a large store opens nothing. What a file holds
//! is told from its bytes, once it is opened.

mod archive;
pub mod codec;
mod file;
mod layout;
mod local;

use std::ffi::OsStr;
use std::io;

pub use file::File;
pub use layout::Log;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} does not exist: check the path")]
    Missing(String),
    #[error("{0} holds no event log: name the log, or the folder in spark.eventLog.dir")]
    NoLogs(String),
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: String },
}

impl Error {
    pub(crate) fn unreadable(name: &str, cause: impl ToString) -> Self {
        Self::Unreadable { name: name.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn from_io(name: &str, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing(name.to_owned()),
            _ => Self::unreadable(name, error),
        }
    }
}

/// Lists the logs at paths, URLs or `-`, folders included. Parts of one log are put together even
/// when they are named one by one, as a shell's `*` does.
pub fn find(locations: &[impl AsRef<OsStr>]) -> Result<Vec<Log>, Error> {
    let mut files = Vec::new();
    for location in locations {
        files.extend(local::list(location.as_ref().as_ref())?);
    }
    let logs = layout::group(files);
    match locations.first() {
        Some(first) if logs.is_empty() => Err(Error::NoLogs(first.as_ref().display().to_string())),
        _ => Ok(logs),
    }
}
