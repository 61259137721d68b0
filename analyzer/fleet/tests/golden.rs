//! A stored summary of each format, which every later release has to read.

use std::fs;
use std::path::PathBuf;

use corefit_fleet::Fingerprint;
use corefit_fleet::stored::{self, Checked, Error, Head, Origin};
use corefit_run::summary::{ExhaustedMemory, Loss, LossCause, RunSummary};
use serde_json::{Value, json};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "golden", name].iter().collect()
}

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

fn as_json(head: &Head, summary: &RunSummary) -> String {
    let (run, stamp) = (head.run.to_string(), head.origin.stamp.map(|it| it.to_string()));
    let head =
        json!({"log": head.origin.log, "stamp": stamp, "run": run, "file": head.file_name()});
    serde_json::to_string_pretty(&json!({"head": head, "summary": summary})).unwrap() + "\n"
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

#[test]
#[ignore = "it writes the golden files: run `make fleet-golden`"]
fn remake() {
    fn shorten(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(shorten),
            // Lists of numbers have a fixed length.
            Value::Array(items) if !items.iter().all(Value::is_number) => {
                items.truncate(1);
                items.iter_mut().for_each(shorten);
            }
            _ => {}
        }
    }
    let log = std::env::var_os("GOLDEN_LOG").expect("GOLDEN_LOG names a log that has the agent");
    let log = corefit_source::find(&[log]).unwrap().remove(0);
    let mut whole = json!(corefit_run::read(&log, Default::default()).unwrap().finish());
    shorten(&mut whole);
    let mut summary: RunSummary = serde_json::from_value(whole).unwrap();
    assert!(summary.agent.is_some(), "the log lacks the agent");
    summary.application.user = Some("etl".to_owned());
    summary.stages[0].name = "count at job.py:1".to_owned();
    summary.settings.retain(|key, _| key.starts_with("spark.executor.") && !key.contains("Java"));
    let cause = LossCause::Memory(ExhaustedMemory::Container);
    summary.executors[0].loss =
        Some(Loss { cause, exit_code: Some(137), reason: "OOMKilled".into() });

    let (log, stamp) = ("s3://logs/app-1".to_owned(), Some(Fingerprint::of(&1)));
    let head = Head::new(Origin { log, stamp, runs_in_log: 1, place_in_log: 0 }, &summary);
    fs::create_dir_all(path("")).unwrap();
    fs::write(path("summary.v1"), stored::encode(&head, &summary)).unwrap();
    fs::write(path("summary.v1.json"), as_json(&head, &summary)).unwrap();
}
