//! The rules, and the replay, on other people's logs. None of them had the agent.

use std::path::Path;
use std::sync::LazyLock;

use corefit_advice::{FindingKind, Options, Question, advise, predict};
use corefit_allocation::{Cluster, Manager};
use corefit_run::summary::RunSummary;

use crate::generated::{advice, finding};
use crate::properties::{assert_consistent, before_and_after};

pub fn read(path: &Path) -> RunSummary {
    let found = corefit_source::find(&[path]).unwrap();
    let logs = found[0].unzip().unwrap().unwrap_or(found);
    corefit_run::read(&logs[0], corefit_run::Options::default()).unwrap().finish()
}

static LOGS: LazyLock<Vec<(String, RunSummary)>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/eventlogs");
    let Ok(manifest) = std::fs::read(folder.join("manifest.json")) else {
        eprintln!("skipped: the public logs are not in ../shared/eventlogs");
        return Vec::new();
    };
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let paths =
        manifest["logs"].as_array().unwrap().iter().map(|log| log["path"].as_str().unwrap());
    // Those are one of the others, in other codecs.
    let originals = paths.filter(|path| !path.starts_with("derived/"));
    originals.map(|path| (path.to_owned(), read(&folder.join(path)))).collect()
});

fn named(end: &str) -> Option<&'static RunSummary> {
    (!LOGS.is_empty()).then(|| &LOGS.iter().find(|(path, _)| path.ends_with(end)).unwrap().1)
}

#[test]
fn no_advice_goes_under_what_was_logged() {
    for (path, run) in LOGS.iter() {
        let runs = std::slice::from_ref(run);
        let advice = advice(runs);
        assert_consistent(runs, &advice);
        let [before, after] = before_and_after(run, &advice);
        assert!(after.requested_cores() >= before.requested_cores(), "{path}");
        for memory in run.executors.iter().map(|executor| &executor.memory) {
            let heap_mib = memory.heap_bytes.map_or(before.heap_mib, |bytes| bytes >> 20);
            assert!(after.total_mib() >= memory.tree_rss_bytes.unwrap_or(0) >> 20, "{path}");
            assert!(
                memory.heap_bytes.is_none() || after.heap_mib >= heap_mib.min(before.heap_mib),
                "{path}"
            );
        }
        if run.executors.iter().all(|executor| executor.memory.tree_rss_bytes.is_none()) {
            assert!(after.total_mib() >= before.total_mib(), "{path}");
        }
        for manager in [Manager::Kubernetes, Manager::Yarn, Manager::Standalone] {
            let cluster = Cluster { manager: Some(manager), ..Cluster::default() };
            advise(runs, &cluster, &Options::default()).unwrap();
        }
    }
}

#[test]
fn a_container_keeps_the_1154_mib_that_its_executors_held() {
    let Some(run) = named("application_1553914137147_0018") else { return };
    let [before, after] = before_and_after(run, &advice(std::slice::from_ref(run)));
    assert!((1154..before.total_mib()).contains(&after.total_mib()));
}

#[test]
fn idle_cores_are_found_in_a_plain_log() {
    let Some(run) = named("databricks-rollover") else { return };
    let advice = advice(std::slice::from_ref(run));
    let text = finding(&advice, FindingKind::IdleCapacity).unwrap();
    assert!(text.contains("256 slots") && text.contains("6%"), "{text}");
    assert!(advice.options[0].change.unwrap().cost_share < -0.5);
}

/// `--nocapture` shows the figures that docs/validation.md gives.
#[test]
fn the_simulation_follows_runs_on_several_executors() {
    let mut errors = Vec::new();
    for (path, run) in LOGS.iter().filter(|(_, run)| run.executors_added > 1 && run.active_ms > 0) {
        let replay = predict(run, &Cluster::default(), &Question::default()).unwrap();
        let error = replay.simulated_active_seconds / replay.active_seconds - 1.0;
        println!("{:+.1}% {:?} {path}", error * 100.0, replay.measured_layout);
        errors.push(error.abs());
    }
    errors.sort_by(f64::total_cmp);
    if let Some(median) = errors.get(errors.len() / 2) {
        println!("{} logs, median {:.1}%", errors.len(), median * 100.0);
        assert!(*median <= 0.05);
    }
}
