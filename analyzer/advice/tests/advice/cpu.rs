use corefit_advice::{Confidence, FindingKind, Goal, Options, Topic, advise};
use corefit_allocation::Cluster;
use corefit_record::{CpuByKind, CpuKind};
use corefit_run::agent::summary::{CpuGap, Jvm, Usage, WindowBin};

use crate::generated::*;

const CORES: &str = "spark.executor.cores";
const TASK_CPUS: &str = "spark.task.cpus";

fn using(master: &str, cores_per_task: f64) -> Sketch {
    Sketch { cores_per_task, ..Sketch::on(master) }
}

#[test]
fn settings_that_are_right_stay() {
    for master in [KUBERNETES, "yarn", "spark://master:7077"] {
        let advice = Sketch::on(master).advice();
        assert_eq!(advice.recommendations, []);
        assert_eq!(advice.verdict, "The settings are already right.");
    }
}

#[test]
fn a_waiting_job_gets_the_request_that_costs_half_the_allowed_slowdown() {
    let advice = using(KUBERNETES, 0.21).advice();
    // 4 slots × 0.21 ÷ (1 + 2.5% ÷ 1.15), rounded up.
    assert_eq!(value(&advice, REQUEST), Some("830m"));
    assert_eq!(advice.recommendations[0].confidence, Confidence::High);
    assert!(advice.change.unwrap().core_hours < 0.0);
    assert_eq!(advice.curve.iter().filter(|point| point.advised).count(), 1);
    assert!(advice.options.iter().any(|offer| offer.title.starts_with("16 slots")));
}

#[test]
fn a_large_allowance_is_used_but_for_the_predictions_error() {
    let runs = using(KUBERNETES, 0.21).runs(3);
    let options = Options { max_slowdown: 0.1, ..Options::default() };
    let advice = advise(&runs, &Cluster::default(), &options).unwrap();
    // 4 slots × 0.21 ÷ 1.07, rounded up.
    assert_eq!(advice.needs.executor_cores, Some(0.79));
}

#[test]
fn room_for_the_predictions_error_does_not_reserve_the_bursts() {
    let mut run = using(KUBERNETES, 0.5).run();
    let windows = &mut run.agent.as_mut().unwrap().stages[0].windows;
    let all = windows[0];
    let burst = WindowBin { windows: all.windows / 10, cpu_us: all.cpu_us / 5, ..all };
    *windows = vec![burst, WindowBin { windows: burst.windows * 9, ..burst }];
    // 4 cores for a tenth of the time: 2.67 cores cost 5%, and it takes 3.2 to cost only 2.5%.
    assert_eq!(advice(&[run]).needs.executor_cores, Some(2.85));
}

#[test]
fn a_cut_from_two_runs_has_low_confidence_and_can_be_left_out() {
    let runs = using(KUBERNETES, 0.2).runs(2);
    assert_eq!(advice(&runs).recommendations[0].confidence, Confidence::Low);
    let options = Options { confident_cuts_only: true, ..Options::default() };
    let careful = advise(&runs, &Cluster::default(), &options).unwrap();
    assert_eq!((careful.recommendations.len(), careful.left_out[0].key.as_str()), (0, REQUEST));
}

#[test]
fn yarn_gets_whole_cores_for_the_same_slots() {
    let advice = using("yarn", 2.0).advice();
    assert_eq!([CORES, TASK_CPUS].map(|key| value(&advice, key)), [Some("8"), Some("2")]);
}

#[test]
fn spark_4_3_gets_fractions_of_a_core() {
    let advice = Sketch { version: "4.3.0", ..using("yarn", 0.5) }.advice();
    assert_eq!([CORES, TASK_CPUS].map(|key| value(&advice, key)), [Some("2"), Some("0.5")]);
    assert_eq!(value(&using("yarn", 0.5).advice(), TASK_CPUS), None);
}

#[test]
fn a_standalone_job_keeps_its_executors_and_its_openmp_threads() {
    let advice = using("spark://master:7077", 2.0).advice();
    assert_eq!(value(&advice, "spark.cores.max"), Some("32"));
    assert_eq!(value(&advice, "spark.executorEnv.OMP_NUM_THREADS"), Some("1"));
    assert!(advice.recommendations.iter().any(|one| one.key == REQUEST && one.hypothetical));
    let short = Sketch { non_heap_mib: 2000, ..using("spark://master:7077", 2.0) }.advice();
    assert_eq!(
        short.verdict,
        "The job has too little CPU; in a container it would also have too little overhead."
    );
}

#[test]
fn an_executor_is_never_larger_than_its_worker() {
    let cluster = Cluster { node_cores: Some(6.0), ..Cluster::default() };
    let runs = using("spark://master:7077", 1.5).runs(3);
    let advice = advise(&runs, &cluster, &Options::default()).unwrap();
    assert_eq!(value(&advice, CORES), None);
    assert!(finding(&advice, FindingKind::CpuLimit).unwrap().contains("A worker offers 6 cores"));
    assert!(advice.options.iter().any(|offer| offer.title == "2 slots each on 8 executors"));
}

#[test]
fn strict_mode_gets_the_vcores_that_are_worth_the_need() {
    let cluster = Cluster {
        node_cores: Some(16.0),
        ..cluster(&[
            ("yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", "true"),
            ("yarn.scheduler.capacity.resource-calculator", "DominantResourceCalculator"),
            ("yarn.scheduler.maximum-allocation-vcores", "32"),
            ("yarn.nodemanager.resource.cpu-vcores", "32"),
        ])
    };
    let runs = Sketch { quota_cores: Some(2.0), ..Sketch::on("yarn") }.runs(1);
    let advice = advise(&runs, &cluster, &Options::default()).unwrap();
    assert_eq!([CORES, TASK_CPUS].map(|key| value(&advice, key)), [Some("8"), Some("2")]);
}

#[test]
fn a_raised_limit_pins_the_jvm_and_keeps_the_users_options() {
    let options = "spark.executor.extraJavaOptions";
    let sketch = Sketch { quota_cores: Some(1.0), ..Sketch::on(KUBERNETES) };
    let sketch = sketch.with(&[(REQUEST, "1"), (LIMIT, "1"), (options, "-Da='b c'")]);
    assert!(!format!("{:?}", sketch.advice()).contains("-Da"));
    // It has no second list.
    let advice = Sketch { version: "2.4.8", ..sketch }.advice();
    assert_eq!(value(&advice, LIMIT), value(&advice, REQUEST));
    assert_eq!(value(&advice, REQUEST), Some("3950m"));
    assert_eq!(
        value(&advice, options),
        Some("-Da='b c' -XX:ActiveProcessorCount=1 -XX:+UseSerialGC")
    );
    assert!(finding(&advice, FindingKind::Throttled).is_some());
}

#[test]
fn withheld_java_options_are_not_overwritten() {
    let sketch = Sketch { quota_cores: Some(2.0), ..Sketch::on(KUBERNETES) };
    let mut run = sketch.with(&[(REQUEST, "2"), (LIMIT, "2")]).run();
    run.settings.insert("spark.executor.extraJavaOptions".to_owned(), None);
    let advice = advice(&[run]);
    assert_eq!(value(&advice, "spark.executor.extraJavaOptions"), None);
    assert_eq!(
        value(&advice, "spark.executor.defaultJavaOptions"),
        Some("-XX:ActiveProcessorCount=2")
    );
}

#[test]
fn a_crowded_run_is_cut_only_to_its_use_and_its_waits() {
    let mut run = using(KUBERNETES, 0.25).run();
    let stage = &mut run.agent.as_mut().unwrap().stages[0];
    let wait_us = stage.task_us / 2;
    stage.core_wait_us = Some(wait_us);
    usage(&mut run).core_wait_ms = Some(wait_us / 1000);
    let advice = advice(&[run]);
    assert_eq!(value(&advice, REQUEST), Some("3"));
    assert!(finding(&advice, FindingKind::CrowdedNode).is_some());
}

#[test]
fn cpu_that_was_partly_unseen_is_raised_and_never_cut() {
    let mut gap = using(KUBERNETES, 0.1).run();
    usage(&mut gap).cpu_gap = Some(CpuGap::DiscardedExits);
    assert_eq!(value(&advice(&[gap]), REQUEST), None);
    let plain = |cores| Sketch { has_agent: false, ..using(KUBERNETES, cores) };
    assert_eq!(plain(0.1).advice().recommendations, []);
    assert_eq!(value(&plain(1.0).with(&[(REQUEST, "1")]).advice(), REQUEST), Some("3950m"));
}

#[test]
fn a_raise_that_costs_more_is_a_speed_up_and_the_cost_goal_declines_it() {
    let runs = Sketch { idle_ms: 600_000, ..using(KUBERNETES, 2.0) }.runs(3);
    let locked =
        Options { locks: vec!["spark.dynamicAllocation.enabled".into()], ..Options::default() };
    let advice = advise(&runs, &Cluster::default(), &locked).unwrap();
    assert!(advice.recommendations[0].speed_up && advice.change.unwrap().cost_share > 0.0);
    let cheap =
        advise(&runs, &Cluster::default(), &Options { goal: Goal::Cost, ..locked }).unwrap();
    assert!(cheap.change.unwrap().cost_share < 0.0 && cheap.change.unwrap().time_share > 0.05);
}

#[test]
fn locks_floors_and_steps_hold() {
    let runs = using(KUBERNETES, 0.1).runs(3);
    let request = |options| {
        value(&advise(&runs, &Cluster::default(), &options).unwrap(), REQUEST).map(str::to_owned)
    };
    assert_eq!(request(Options { locks: vec![REQUEST.into()], ..Options::default() }), None);
    let floors = vec![(REQUEST.into(), "1500m".into())];
    assert_eq!(request(Options { floors, ..Options::default() }).unwrap(), "1500m");
    assert_eq!(request(Options { max_step: Some(0.25), ..Options::default() }).unwrap(), "3");
    let floors = vec![(HEAP.into(), "lots".into())];
    let error = advise(&runs, &Cluster::default(), &Options { floors, ..Options::default() });
    assert!(error.unwrap_err().to_string().ends_with("write a size, such as 4g"));
}

#[test]
fn an_idle_driver_is_cut_only_where_it_has_a_container() {
    for (mode, advised) in [("cluster", Some("1")), ("client", None)] {
        let settings = [("spark.submit.deployMode", mode), ("spark.driver.cores", "4")];
        let mut run = Sketch::on("yarn").with(&settings).run();
        let cpu_ms = CpuByKind::from_fn(|kind| if kind == CpuKind::Services { 60_000 } else { 0 });
        let usage = Usage { measured_ms: 600_000, cpu_ms, ..Usage::default() };
        run.agent.as_mut().unwrap().driver = Some(Jvm { usage, ..Jvm::default() });
        let advice = advice(&[run]);
        assert_eq!(value(&advice, "spark.driver.cores"), advised);
        assert!(advice.recommendations.iter().all(|one| one.topic == Topic::DriverCpu));
    }
}
