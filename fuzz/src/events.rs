//! Any text, as an event log. What it is summarized to must be in range and storable.

#![no_main]

use corefit_run::Options;
use corefit_run::summary::RunSummary;
use corefit_source::{File, Log};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let log = Log::single(File::in_memory("log", text));
    let options = Options { threads: 1, on_read: &|_| {} };
    let Ok(reading) = corefit_run::read(&log, options) else { return };
    let run = reading.finish();

    let tasks = &run.tasks;
    assert!(tasks.failed + tasks.killed <= tasks.attempts);
    assert!(tasks.unmeasured_ms <= tasks.run_ms && tasks.run_ms_with_cpu <= tasks.run_ms);
    assert!(run.stages.iter().map(|stage| stage.tasks.attempts).sum::<u64>() <= tasks.attempts);
    for executor in &run.executors {
        assert!(executor.removed_ms.is_none() || executor.added_ms <= executor.removed_ms);
    }
    assert!(run.capacity.len() <= 512);
    // JSON has no infinity and no NaN, so one of those would not read back.
    serde_json::from_slice::<RunSummary>(&serde_json::to_vec(&run).unwrap()).unwrap();
});
