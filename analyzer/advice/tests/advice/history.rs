use corefit_advice::{Error, FindingKind, Options, advise};
use corefit_allocation::Cluster;
use corefit_run::summary::{ColdTasks, RunSummary};

use crate::generated::*;

#[test]
fn different_jobs_are_blended_only_on_request() {
    let mut runs = Sketch::on("yarn").runs(2);
    runs[0].application.name = Some("weekly".to_owned());
    let advice =
        |same_job| advise(&runs, &Cluster::default(), &Options { same_job, ..Options::default() });
    assert!(matches!(advice(false), Err(Error::DifferentJobs(..))));
    assert!(advice(true).is_ok());
}

#[test]
fn recent_runs_weigh_more_but_an_old_memory_peak_stays() {
    let sketch = |cores_per_task, non_heap_mib| Sketch {
        cores_per_task,
        non_heap_mib,
        ..Sketch::on(KUBERNETES)
    };
    let (heavy, light) = (sketch(0.6, 3000), sketch(0.3, 500));
    let need = |runs: &[Vec<RunSummary>]| advice(&runs.concat()).needs;
    let (fading, rising) =
        (need(&[heavy.runs(1), light.runs(7)]), need(&[light.runs(7), heavy.runs(1)]));
    // Heavy runs use 2.4 cores, and light ones 1.2.
    assert_eq!([fading.executor_cores, rising.executor_cores], [Some(1.25), Some(2.35)]);
    assert_eq!(fading.overhead_peak_mib, Some(3000));
}

#[test]
fn a_throttled_run_that_kept_the_promise_raises_nothing() {
    let free = Sketch { cores_per_task: 0.21, ..Sketch::on(KUBERNETES) };
    // It wants 0.865 cores, and so took 4% longer.
    let capped = Sketch { cores_per_task: 0.2162, quota_cores: Some(0.83), ..free.clone() };
    let runs = [free.runs(3), capped.runs(1)].concat();
    let needs = [&runs[..3], &runs[..]].map(|runs| advice(runs).needs.executor_cores);
    assert_eq!(needs, [Some(0.83); 2]);
}

#[test]
fn a_change_is_reported_and_a_regression_flagged() {
    let before = Sketch { cores_per_task: 0.5, ..Sketch::on(KUBERNETES) };
    let after = |cores: f64| {
        let sketch = Sketch { quota_cores: Some(cores), ..before.clone() };
        advice(&[before.run(), sketch.with(&[(REQUEST, &cores.to_string())]).run()])
    };
    let (good, bad) = (after(2.0), after(1.0));
    assert!(finding(&good, FindingKind::ChangeEffect).unwrap().contains("from unset to 2"));
    assert_eq!(finding(&good, FindingKind::Regression), None);
    assert!(finding(&bad, FindingKind::Regression).unwrap().contains("100% more"));
    assert_eq!(bad.trend[1].changed_settings.len(), 1);
}

#[test]
fn growing_input_is_noticed_and_is_no_regression() {
    let run = |waves: u64| {
        let mut run = Sketch { waves, ..Sketch::on("yarn") }.run();
        run.tasks.input_bytes = waves << 30;
        run
    };
    let advice = advice(&[run(10), run(15)]);
    assert!(finding(&advice, FindingKind::GrowingInput).unwrap().contains("50%"));
    assert_eq!(finding(&advice, FindingKind::Regression), None);
}

#[test]
fn idle_executors_get_dynamic_allocation_unless_they_hold_a_cache_or_a_stream() {
    let idle = Sketch { idle_ms: 3_000_000, ..Sketch::on("yarn") }
        .with(&[("spark.shuffle.service.enabled", "true")]);
    let enabled = "spark.dynamicAllocation.enabled";
    assert_eq!(value(&idle.advice(), enabled), Some("true"));
    assert_eq!(value(&idle.advice(), "spark.dynamicAllocation.maxExecutors"), Some("4"));
    assert!(finding(&idle.advice(), FindingKind::IdleCapacity).unwrap().contains("17%"));
    let (mut cached, mut stream) = (idle.run(), idle.run());
    cached.executors[0].memory.storage_bytes = Some(1 << 30);
    stream.application.streaming = true;
    let cached = advice(&[cached]);
    assert_eq!([value(&cached, enabled), value(&advice(&[stream]), enabled)], [None, None]);
    assert_eq!(cached.options[0].title, "Give idle executors back");
}

#[test]
fn a_first_tasks_warm_up_is_not_skew() {
    let judged = |cold_ms: u64, warm_ms: u64| {
        let mut run = Sketch { task_ms: 200, ..Sketch::on("yarn") }.run();
        run.active_ms = 8000;
        let stage = &mut run.stages[0];
        stage.last_finish_ms = stage.first_launch_ms.map(|ms| ms + 8000);
        stage.cold_tasks = ColdTasks { count: 16, slot_ms: 16 * cold_ms, longest_ms: cold_ms };
        stage.longest_warm_task_ms = Some(warm_ms);
        run.application.end_ms = stage.last_finish_ms;
        finding(&advice(&[run]), FindingKind::SkewedTasks).is_some()
    };
    assert_eq!([judged(6000, 200), judged(200, 6000)], [false, true]);
}
