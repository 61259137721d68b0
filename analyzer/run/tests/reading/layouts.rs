//! Folders and archives, and which of their files make up a run.

use std::fs;
use std::path::Path;

use corefit_run::Options;
use corefit_run::summary::RunSummary;
use corefit_source::{Error, Log};
use tempfile::TempDir;

use crate::assert_warns;
use crate::encode::{Codec, zip};
use crate::text::{END, log_of, start, tasks};

fn folder_of(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn runs_at(path: impl AsRef<Path>) -> Vec<RunSummary> {
    let found = corefit_source::find(&[path.as_ref()]).unwrap();
    let logs = found.into_iter().flat_map(|log| log.unzip().unwrap().unwrap_or(vec![log]));
    logs.map(|log| corefit_run::read(&log, Options::default()).unwrap().finish()).collect()
}

fn run_at(path: impl AsRef<Path>) -> RunSummary {
    let [run] = runs_at(path).try_into().unwrap();
    run
}

/// A task in each of eleven parts, so that the order of names is not that of numbers.
fn rolling(first: u64) -> Vec<(String, Vec<u8>)> {
    let part = |place: u64| {
        let before = if place == 0 { start("4.3.0", "") } else { String::new() };
        let text = before + &tasks(place..place + 1) + if place == 10 { END } else { "" };
        (format!("eventlog_v2_app-1/events_{}_app-1.zstd", first + place), Codec::Zstd.encode(text))
    };
    (0..11).map(part).chain([("eventlog_v2_app-1/appstatus_app-1".to_owned(), vec![])]).collect()
}

#[test]
fn a_rolling_folder_is_one_run_whether_it_counts_from_one_or_zero() {
    for first in [1, 0] {
        let mut files = rolling(first);
        for litter in
            ["eventlog_v2_app-1/.events_1_app-1.zstd.crc", "._x", "__MACOSX/x", "_SUCCESS"]
        {
            files.push((litter.to_owned(), b"\0\x05\x16\x07".to_vec()));
        }
        let run = run_at(folder_of(&files));
        assert_eq!((run.tasks.attempts, run.application.complete), (11, true));
        assert_eq!(run.warnings, [""; 0]);
    }
}

#[test]
fn a_missing_part_is_named() {
    for (missing, words) in [
        (0..1, "part 1 (events_1_*) is missing"),
        (3..6, "parts 4 to 6 (events_4_* on) are missing"),
        (10..11, "part 11 (events_11_*) may be missing"),
    ] {
        let mut files = rolling(1);
        let removed = files.drain(missing).count() as u64;
        let run = run_at(folder_of(&files));
        assert_eq!((run.tasks.attempts, run.events_missing), (11 - removed, true));
        assert_warns(&run, words);
    }
}

#[test]
fn a_last_part_given_alone_is_named() {
    let files = rolling(1);
    let folder = folder_of(&files);
    let run = run_at(folder.path().join(&files[10].0));
    assert_eq!(run.tasks.attempts, 1);
    assert_warns(&run, "events_11_app-1.zstd: parts 1 to 10 (events_1_* on) are missing");
}

#[test]
fn a_compacted_part_replaces_those_before_it() {
    let mut files = rolling(1);
    let compacted = Codec::Zstd.encode(start("4.3.0", ""));
    files.push((format!("{}.compact", files[7].0), compacted.clone()));
    files.push((format!("{}.compact.inprogress", files[9].0), compacted));
    let run = run_at(folder_of(&files));
    assert_eq!((run.tasks.attempts, run.events_missing), (3, true));
    assert_warns(&run, "compacted the log up to part 8");
}

#[test]
fn databricks_parts_end_with_the_undated_one() {
    let header = |number| {
        format!(
            "{{\"Event\":\"DBCEventLoggingListenerMetadata\",\"Spark Version\":\"3.5.0\",\
             \"Rollover Number\":{number}}}\n"
        )
    };
    let first = header(0) + &start("3.5.0", "") + &tasks(0..1);
    let mut files = vec![
        ("eventlog", (header(2) + &tasks(2..3)).into_bytes()),
        ("eventlog-2024-01-01--09-00.gz", Codec::Gzip.encode(first)),
        ("eventlog-2024-01-01--10-00.gz", Codec::Gzip.encode(header(1) + &tasks(1..2))),
    ];
    let run = run_at(folder_of(&files));
    assert_eq!((run.tasks.attempts, run.events_missing), (3, false));
    files.pop();
    assert_warns(&run_at(folder_of(&files)), "rollover part 1 is missing");
}

#[test]
fn a_zip_holds_several_attempts_in_any_layout() {
    let single = Codec::Lz4.encode(log_of(&tasks(0..2)));
    let parts = rolling(1);
    let mut members = vec![("app-1_1.lz4", &*single), ("__MACOSX/._app-1_1.lz4", b"\0\x05")];
    members.extend(parts.iter().map(|(name, bytes)| (&**name, &**bytes)));
    let runs = runs_at(folder_of(&[("download", zip(&members))]));
    assert_eq!(runs.iter().map(|run| run.tasks.attempts).collect::<Vec<_>>(), [2, 11]);
}

#[test]
fn places_without_a_log_are_refused_with_a_remedy() {
    let refusal = |location: &Path| corefit_source::find(&[location]).err().unwrap();
    let folder = folder_of(&[(".DS_Store", "")]);
    assert!(matches!(refusal(folder.path()), Error::NoLogs(_)));
    assert!(matches!(refusal(&folder.path().join("absent")), Error::Missing(_)));
}

#[test]
fn a_zip_cut_at_any_byte_gives_what_comes_before_the_cut() {
    let archive =
        zip(&[("a", log_of(&tasks(0..2)).as_bytes()), ("b", log_of(&tasks(0..3)).as_bytes())]);
    let mut counts = Vec::new();
    for cut in 4..archive.len() {
        let log = Log::single(corefit_source::File::in_memory("logs.zip", &archive[..cut]));
        let logs =
            log.unzip().inspect_err(|error| assert!(error.to_string().contains("incomplete")));
        let read = |log: Log| Some(corefit_run::read(&log, Options::default()).ok()?.finish());
        let runs = logs.into_iter().flatten().flatten().filter_map(read);
        let runs = runs.inspect(|run| assert_warns(run, "the zip archive is incomplete"));
        counts.push(runs.map(|run| run.tasks.attempts).sum::<u64>());
    }
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3, 4, 5]);
}
