//! HDFS over its own protocol, with no JVM. The library reads `HADOOP_CONF_DIR` and Kerberos
//! tickets, fails over between NameNodes and tries each replica.

use std::io::{self, Read};

use hdfs_native::HdfsError;
use hdfs_native::client::FileStatus;
use hdfs_native::sync::{Client, ClientBuilder};

use super::{Pieces, Place, root_cause};
use crate::{Error, File};

/// The library fetches all the blocks of a range at once, so ranges are kept short.
const PIECE_BYTES: usize = 4 << 20;

pub(super) fn list(place: &Place) -> Result<Vec<File>, Error> {
    let files =
        list_files(place).map_err(|error| Error::from_io(&place.name(), &explain(error)))?;
    match files.as_slice() {
        [] => Err(Error::NoLogs(place.name())),
        // The library leaves out the block that is being written.
        [file] if file.named && file.name.ends_with(".inprogress") && is_empty(file)? => {
            let cause = "HDFS shows an open file as empty until its first block is full: pipe \
                         `hdfs dfs -cat` into `corefit analyze -`";
            Err(Error::unreadable(&file.name, cause))
        }
        _ => Ok(files),
    }
}

fn is_empty(file: &File) -> Result<bool, Error> {
    let count = file.open()?.read(&mut [0]).map_err(|error| Error::from_io(&file.name, &error))?;
    Ok(count == 0)
}

fn list_files(place: &Place) -> Result<Vec<File>, HdfsError> {
    let client = match place.authority {
        "" => ClientBuilder::new().build()?,
        authority => {
            ClientBuilder::new().with_url(format!("{}://{authority}", place.scheme)).build()?
        }
    };
    let path = format!("/{}", place.path);
    let mut status = client.get_file_info(&path)?;
    if !status.isdir {
        status.path = path;
        let mut file = file(place, &client, status);
        file.named = true;
        return Ok(vec![file]);
    }
    let mut files = Vec::new();
    for status in client.list_status_iter(&path, true) {
        let status = status?;
        if !status.isdir && !place.hides(&status.path) {
            files.push(file(place, &client, status));
        }
    }
    Ok(files)
}

fn file(place: &Place, client: &Client, status: FileStatus) -> File {
    let client = client.clone();
    let mut file = File::new(place.name_of(&status.path), Some(status.length as u64), move || {
        let mut reader = client.read(&status.path).map_err(explain)?;
        Ok(Box::new(Pieces::new(std::iter::from_fn(move || {
            (reader.remaining() > 0).then(|| reader.read_bytes(PIECE_BYTES).map_err(explain))
        }))))
    });
    file.modified_ms = status.modification_time.try_into().ok();
    file
}

fn explain(error: HdfsError) -> io::Error {
    match error {
        HdfsError::FileNotFound(_) => io::ErrorKind::NotFound.into(),
        _ => io::Error::other(format!(
            "{}: check the NameNode's address, HADOOP_CONF_DIR, and kinit or HADOOP_USER_NAME",
            root_cause(&error)
        )),
    }
}
