//! Results go to stdout or a file; everything else goes to stderr.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;

use crate::report::terminal::inert;

pub fn write_result(text: &str, file: Option<&Path>) -> anyhow::Result<()> {
    match file {
        Some(path) => {
            std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
        }
        None => match io::stdout().lock().write_all(text.as_bytes()) {
            // The reader, such as `head`, has what it wanted.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        },
    }
}

pub fn warn(message: &str) {
    complain(&format!("warning: {message}"));
}

/// Prints one line on stderr.
pub fn complain(message: &str) {
    // With stderr closed there is nowhere left to say it.
    let _ = writeln!(io::stderr(), "corefit: {}", inert(message));
}
