//! `spark-defaults.conf`. Works on bytes, since Spark takes a file with Latin-1 in its comments.

use std::collections::BTreeMap;
use std::ops::Range;

use corefit_allocation::parse;

use super::{BYTE_ORDER_MARK, ConfigFile, Edited};
use crate::quote::{line_end, property_key, property_value};

pub struct Properties {
    bytes: Vec<u8>,
    /// What a reader of properties makes of the bytes.
    values: BTreeMap<String, String>,
}

/// One logical line.
struct Entry {
    key: Range<usize>,
    value: Range<usize>,
}

impl Properties {
    pub fn open(bytes: &[u8], file_name: &str) -> Result<Self, String> {
        let values = read(bytes)?;
        let of_spark = values.keys().filter(|key| key.starts_with("spark.")).count();
        let is_named_so = [".conf", ".properties"].iter().any(|part| file_name.contains(part));
        let is_blank = values.keys().all(|key| key.starts_with('\u{feff}'));
        let is_sparks = if is_named_so {
            of_spark > 0 || is_blank
        } else {
            of_spark > 0 && of_spark == values.len()
        };
        if !is_sparks {
            return Err(
                "it is not spark-defaults.conf, a SparkApplication or EMR's JSON".to_owned()
            );
        }
        Ok(Self { bytes: bytes.to_vec(), values })
    }

    fn with_value(&self, key: &str, value: &str) -> Vec<u8> {
        let entries = entries(&self.bytes);
        let names_key = |entry: &&Entry| {
            read(&self.bytes[entry.key.clone()]).is_ok_and(|named| named.contains_key(key))
        };
        let value = property_value(value);
        let mut bytes = self.bytes.clone();
        // Of two lines for one key, the last counts.
        if let Some(entry) = entries.iter().rfind(names_key) {
            let gap = if entry.key.end == entry.value.start { " " } else { "" };
            bytes.splice(entry.value.clone(), gap.bytes().chain(value.bytes()));
            return bytes;
        }
        let end = line_end(&bytes);
        if !matches!(bytes.last(), None | Some(b'\n' | b'\r')) {
            bytes.extend(end.bytes());
        }
        if entries.last().is_some_and(|last| is_continued(&bytes[last.key.start..])) {
            bytes.extend(end.bytes());
        }
        let key = property_key(key);
        let separator = self.separator(&entries, key.len());
        bytes.extend(format!("{key}{separator}{value}{end}").bytes());
        bytes
    }

    /// Follows the file: its `=`, or the column in which its values start.
    fn separator(&self, entries: &[Entry], key_length: usize) -> String {
        let gap =
            |entry: &Entry| String::from_utf8_lossy(&self.bytes[entry.key.end..entry.value.start]);
        match entries.last().map(gap) {
            Some(gap) if gap.contains(['=', ':', '\t']) && !gap.contains('\\') => gap.into_owned(),
            _ => {
                let padded = entries.iter().rfind(|entry| gap(entry).starts_with("  "));
                let column = padded.map_or(0, |entry| entry.value.start - entry.key.start);
                " ".repeat(column.saturating_sub(key_length).max(1))
            }
        }
    }
}

impl ConfigFile for Properties {
    fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).cloned()
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        self.bytes = self.with_value(key, value);
        self.values.insert(key.to_owned(), value.trim().to_owned());
        if read(&self.bytes)? != self.values {
            return Err(format!("{key} is written in a way that an edit could break"));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Edited {
        let hidden = self.values.keys().find_map(|key| key.strip_prefix("\u{feff}spark."));
        let note = hidden.map(|key| {
            format!(
                "Spark ignores spark.{key} in the first line, because of the file's byte-order \
                 mark: save it as UTF-8 without one"
            )
        });
        Edited { bytes: self.bytes, notes: note.into_iter().collect() }
    }
}

/// Java takes a byte-order mark for part of the first key. The line end keeps the library from
/// dropping it.
fn read(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    let lead = if bytes.starts_with(BYTE_ORDER_MARK) { "\n" } else { "" };
    let text = format!("{lead}{}\n\n", String::from_utf8_lossy(bytes));
    let pairs =
        parse::properties(&text, "Spark cannot read it").map_err(|error| error.to_string())?;
    Ok(pairs.into_iter().collect())
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0c)
}

/// Whether the text's last line ends with a backslash that would join the next line to it.
fn is_continued(text: &[u8]) -> bool {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let line = text.rsplit(|byte| matches!(byte, b'\r' | b'\n')).next().unwrap_or_default();
    line.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

fn entries(bytes: &[u8]) -> Vec<Entry> {
    let ends_line = |byte: u8| matches!(byte, b'\r' | b'\n');
    let skip = |from: usize, skipped: &dyn Fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| skipped(**byte)).count()
    };
    // The first byte from `at` on that `stops`, past escapes and continued lines.
    let until = |mut at: usize, stops: &dyn Fn(u8) -> bool| loop {
        at = match &bytes[at..] {
            [b'\\', b'\r', b'\n', ..] => skip(at + 3, &is_blank),
            [b'\\', b'\r' | b'\n', ..] => skip(at + 2, &is_blank),
            [b'\\', _, ..] => at + 2,
            [byte, ..] if !ends_line(*byte) && !stops(*byte) => at + 1,
            _ => return at,
        };
    };
    let mut entries = Vec::new();
    let mut at = 0;
    loop {
        at = skip(at, &|byte| is_blank(byte) || ends_line(byte));
        match bytes.get(at) {
            None => return entries,
            Some(b'#' | b'!') => at = skip(at, &|byte| !ends_line(byte)),
            Some(_) => {
                let key = at..until(at, &|byte| is_blank(byte) || matches!(byte, b'=' | b':'));
                let mut start = skip(key.end, &is_blank);
                if matches!(bytes.get(start), Some(b'=' | b':')) {
                    start = skip(start + 1, &is_blank);
                }
                at = until(start, &|_| false);
                let padding = bytes[start..at].iter().rev().take_while(|byte| is_blank(**byte));
                entries.push(Entry { key, value: start..at - padding.count() });
            }
        }
    }
}
