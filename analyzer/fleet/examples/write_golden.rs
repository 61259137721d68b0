//! Writes the golden summary of a format that no release has written yet: `make fleet-golden`.

#[path = "../tests/golden_files/mod.rs"]
mod golden_files;

use std::fs;

use corefit_fleet::Fingerprint;
use corefit_fleet::stored::{self, Head, Origin};
use corefit_run::summary::{ExhaustedMemory, Loss, LossCause, RunSummary};
use golden_files::{as_json, path};
use serde_json::{Value, json};

fn main() {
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
    let log = std::env::args_os().nth(1).expect("name a log that has the agent");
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
