//! A stored summary of each format, which every later release has to read.

mod golden_files;

use std::fs;

use corefit_fleet::stored::{self, Checked, Error, Head};
use golden_files::{as_json, path};
use serde_json::Value;

fn golden() -> Vec<u8> {
    fs::read(path("summary.v1")).unwrap()
}

/// Fields may have been added since, but none may be lost or changed.
fn assert_holds(found: &Value, expected: &Value, at: &str) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            for (key, value) in expected {
                let at = format!("{at}/{key}");
                assert_holds(found.get(key).unwrap_or_else(|| panic!("{at} is gone")), value, &at);
            }
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found.iter().zip(expected).for_each(|(found, item)| assert_holds(found, item, at));
        }
        _ => assert_eq!(found, expected, "{at}"),
    }
}

#[test]
fn format_1_reads_as_it_was_written() {
    let file = golden();
    let checked = Checked::new(&file).unwrap();
    let summary = checked.summary().expect("a new field needs #[serde(default)]");
    let found = serde_json::from_str(&as_json(&checked.head, &summary)).unwrap();
    let expected = serde_json::from_slice(&fs::read(path("summary.v1.json")).unwrap()).unwrap();
    assert_holds(&found, &expected, "");
    let made_today = Head::new(checked.head.origin.clone(), &summary);
    assert_eq!(made_today.run, checked.head.run, "old and new copies of a run would both count");
}

#[test]
fn a_field_of_a_later_release_is_passed_over() {
    #[derive(serde::Serialize)]
    struct Later {
        added: Vec<u32>,
        active_ms: u64,
    }
    #[derive(serde::Deserialize)]
    struct Earlier {
        active_ms: u64,
    }
    let packed = stored::pack(&Later { added: vec![1, 2], active_ms: 7 });
    assert_eq!(stored::unpack::<Earlier>(&packed).unwrap().active_ms, 7);
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let file = golden();
    for at in 0..file.len() {
        assert_eq!(Checked::new(&file[..at]).err(), Some(Error::Damaged), "cut at {at}");
        let mut changed = file.clone();
        changed[at] ^= 0x40;
        assert_eq!(Checked::new(&changed).err(), Some(Error::Damaged), "changed at {at}");
        // A peek checks nothing, and so has to survive anything.
        let _ = stored::peek(&changed[..]);
    }
}
