//! Logs that were cut, damaged, saved by an editor, or are no logs.

use std::io::{self, Read};

use corefit_run::Error;
use corefit_source::codec::{self, Fault};

use crate::encode::{CODECS, Codec, SNAPPY_HEADER, lz4_header};
use crate::text::{END, event, log_of, start, tasks};
use crate::{assert_warns, figures, read, try_read};

#[test]
fn a_cut_at_any_byte_keeps_every_whole_block_and_is_reported() {
    let text = log_of(&tasks(0..3));
    let line_ends = text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>();
    // After three lines of header, every second line ends a task.
    let task_ends = [line_ends[4], line_ends[6], line_ends[8]];
    for codec in CODECS {
        let block_bytes = if codec == Codec::Plain { 1 } else { 700 };
        let (stored, block_ends) = codec.in_blocks(text.as_bytes(), block_bytes);
        // Without its last line end, plain text is still whole.
        for cut in 1..stored.len() - usize::from(codec == Codec::Plain) {
            let whole = block_ends.iter().rfind(|(end, _)| *end <= cut).map_or(0, |end| end.1);
            match try_read(&stored[..cut]) {
                Ok(run) => {
                    let tasks = task_ends.iter().filter(|&&end| end <= whole).count() as u64;
                    assert!(run.tasks.attempts >= tasks, "{codec:?} cut at {cut}");
                    assert_eq!(run.tasks.run_ms, 100 * run.tasks.attempts);
                    assert_warns(&run, "incomplete");
                }
                Err(error) => {
                    assert!(whole < line_ends[0], "{codec:?} cut at {cut}: {error}");
                    assert!(error.to_string().contains("incomplete"), "{codec:?} {cut}: {error}");
                }
            }
        }
    }
}

#[test]
fn damaged_lines_are_skipped_counted_and_placed() {
    let torn = tasks(9..10).lines().nth(1).unwrap()[..400].to_owned();
    let torn_plan = r#"{"Event":"org.apache.spark.sql.Plan","children":[{"name":"Scan"}"#;
    let damage = format!("{torn}\n\0\0\0\n{torn_plan}\n[1]\n");
    let run = read(log_of(&(tasks(0..1) + &damage + &tasks(1..2))));
    assert_eq!((run.tasks.attempts, run.events_missing), (2, true));
    let warning = "skipped 4 damaged lines at log line 6, log line 7, log line 8, log line 9";
    assert_eq!(run.warnings, [warning]);
}

#[test]
fn lines_are_numbered_across_chunks_and_threads() {
    let text = log_of(&(tasks(0..2_000) + &"junk\n".repeat(100) + &tasks(2_000..3_000)));
    for line_end in ["\n", "\r\n", "\r"] {
        let run = read(text.replace('\n', line_end));
        assert_eq!(run.tasks.attempts, 3_000);
        assert_warns(&run, "skipped 100 damaged lines at log line 4004, ");
    }
}

#[test]
fn a_crlf_across_two_chunks_ends_one_line() {
    for shift in ["", " "] {
        let run = read(log_of(&format!("{shift}{}junk\n", "\r\n".repeat(600_000))));
        assert_warns(&run, "at log line 600004");
    }
}

#[test]
fn a_damaged_block_ends_the_file_and_keeps_what_came_before() {
    let (mut stored, ends) = Codec::Lz4.in_blocks(log_of(&tasks(0..20)).as_bytes(), 4_000);
    stored[ends[3].0 - 1] ^= 1;
    let run = read(stored);
    assert!((5..20).contains(&run.tasks.attempts));
    assert_warns(&run, "fails its checksum");
}

#[test]
fn the_way_that_text_was_saved_changes_nothing() {
    let text = log_of(&tasks(0..3));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 8] = [
        text.replace('\n', "\r").into(),
        text.replace('\n', "\r\n").into(),
        format!("\n\n{}", text.replace('\n', "\n \t\n\n")).into(),
        format!("\u{feff}{text}").into(),
        text.trim_end().into(),
        // As Python's json module writes it.
        text.replace("\":", "\": ").replace(",\"", ", \"").into(),
        Codec::Gzip.encode(Codec::Zstd.encode(format!("\u{feff}{text}"))),
        utf16,
    ];
    let clean = read(&text);
    assert_eq!((clean.tasks.attempts, clean.warnings.len()), (3, 0));
    for bytes in saved {
        assert_eq!(figures(&read(bytes)), figures(&clean));
    }
}

#[test]
fn a_name_in_the_drivers_charset_is_not_damage() {
    let text = log_of(&tasks(0..1));
    let (before, after) = text.split_once("job").unwrap();
    let run = read([before.as_bytes(), b"caf\xe9", after.as_bytes()].concat());
    assert_eq!(run.application.name.as_deref(), Some("caf\u{fffd}"));
    assert!(run.warnings.is_empty());
}

#[test]
fn plans_nest_to_any_depth() {
    // The brace in a string sends the line to the JSON parser.
    let plan = r#"{"children":["#.repeat(100_000) + r#""}""# + &"]}".repeat(100_000);
    let lines = event("SQLExecutionStart", &format!(r#""sparkPlanInfo":{plan}"#))
        + &event("JobStart", &format!(r#""Properties":{plan},"Job ID":0"#));
    let run = read(log_of(&lines));
    assert_eq!((run.application.jobs, run.warnings), (1, vec![]));
}

#[test]
fn an_absurd_block_size_is_refused() {
    let good = start("3.5.10", "");
    let after_good = |codec: Codec, block: &[u8]| [&codec.encode(&good), block].concat();
    for stored in [
        lz4_header(0x25, [u32::MAX, 100, 0]),
        after_good(Codec::Lz4, &lz4_header(0x25, [0, 1 << 30, 0])),
        [SNAPPY_HEADER, &[0x7f, 0xff, 0xff, 0xff]].concat(),
        after_good(Codec::Snappy, &[0, 0, 0, 5, 0xff, 0xff, 0xff, 0xff, 0x07]),
    ] {
        let message = try_read(stored).unwrap_err().to_string();
        assert!(message.contains("over the limit of 32 MiB"), "{message}");
    }
    // A zstd frame that asks for a window of 2 GiB.
    let message = try_read(b"\x28\xb5\x2f\xfd\0\xa8\x01\0\0").unwrap_err().to_string();
    assert!(message.contains("too much memory"), "{message}");
}

#[test]
fn a_failing_disk_is_not_taken_for_a_cut_log() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
    for codec in CODECS {
        let stored = codec.encode(log_of(&tasks(0..3)));
        let mut text = codec::decode(stored[..stored.len() / 2].chain(Failing), |_| {});
        let fault = text.as_mut().map(|text| io::copy(text, &mut io::sink()).unwrap_err().into());
        assert!(matches!(fault, Ok(Fault::Unreadable(_)) | Err(Fault::Unreadable(_))), "{codec:?}");
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let tar = [&[0; 257][..], b"ustar", &[0; 250]].concat();
    assert!(matches!(try_read(""), Err(Error::Empty(_))));
    assert!(matches!(try_read("\r\n\n"), Err(Error::Empty(_))));
    assert!(matches!(try_read("INFO SparkContext: Running Spark\n"), Err(Error::Foreign(_))));
    assert!(matches!(try_read("{\"Event\":\"Login\"}\n"), Err(Error::Foreign(_))));
    assert!(matches!(try_read(Codec::Gzip.encode(tar)), Err(Error::Tar(_))));
    let joined = log_of("") + &log_of("").replace("app-1", "app-2");
    assert!(matches!(try_read(joined), Err(Error::Joined { line: 7, .. })));
}

#[test]
fn unusable_agent_records_leave_the_rest_of_the_log() {
    let line = |format, records| {
        format!(r#"{{"Event":"corefit.CorefitEvent","format":{format},"records":"{records}"}}"#)
    };
    let text = format!("{}{}\n{END}{}\n", start("3.5.10", ""), line(200, "AAAA"), line(1, "#!"));
    let run = read(text + &tasks(0..2));
    assert_eq!((run.tasks.attempts, run.application.complete), (2, true));
    assert_warns(&run, "at log line 4: its records are in format 200, from a newer agent: upgrade");
    assert_warns(&run, "skipped 1 damaged agent record at log line 6");
}
