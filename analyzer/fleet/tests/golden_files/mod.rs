//! What the test of the golden files shares with their writer.

use std::path::PathBuf;

use corefit_fleet::stored::Head;
use corefit_run::summary::RunSummary;
use serde_json::json;

pub fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "golden", name].iter().collect()
}

pub fn as_json(head: &Head, summary: &RunSummary) -> String {
    let (run, stamp) = (head.run.to_string(), head.origin.stamp.map(|it| it.to_string()));
    let head =
        json!({"log": head.origin.log, "stamp": stamp, "run": run, "file": head.file_name()});
    serde_json::to_string_pretty(&json!({"head": head, "summary": summary})).unwrap() + "\n"
}
