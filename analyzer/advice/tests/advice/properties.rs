//! The rules that hold for every job.

use corefit_advice::{Advice, Confidence, Options, Question, advise, predict};
use corefit_allocation::{Cluster, Container};
use corefit_run::summary::{ExhaustedMemory, RunSummary};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::generated::*;

prop_compose! {
    fn sketches()(
        master in select(vec![KUBERNETES, "yarn", "spark://master:7077"]),
        version in select(vec!["2.4.8", "3.5.1", "4.3.0"]),
        slots in 1..6_u32,
        task_cpus in 1..3_u32,
        heap_gib in 1..40_u32,
        overhead_mib in proptest::option::of(128..6000_u32),
        live_share in 0.01..0.9_f64,
        non_heap_mib in 150..5000_u32,
        cores_per_task in 0.02..3.0_f64,
        waves in 1..6_u64,
        idle_ms in select(vec![0, 30_000, 900_000]),
    ) -> Sketch {
        let live_heap_mib = (f64::from(heap_gib * 1024) * live_share) as u32;
        let sketch = Sketch { version, non_heap_mib, live_heap_mib, cores_per_task, waves, idle_ms, ..Sketch::on(master) };
        let sketch = sketch.without(OVERHEAD).with(&[
            ("spark.executor.cores", &(slots * task_cpus).to_string()),
            ("spark.cores.max", &(4 * slots * task_cpus).to_string()),
            ("spark.task.cpus", &task_cpus.to_string()),
            (HEAP, &format!("{heap_gib}g")),
        ]);
        overhead_mib.into_iter().fold(sketch, |sketch, mib| sketch.with(&[(OVERHEAD, &format!("{mib}m"))]))
    }
}

/// The default executor before and after the advice.
pub fn before_and_after(run: &RunSummary, advice: &Advice) -> [Container; 2] {
    [Vec::new(), advice.settings()]
        .map(|settings| allocation(run, &settings).default_executor().clone())
}

/// What holds for any advice at all.
pub fn assert_consistent(runs: &[RunSummary], advice: &Advice) {
    let run = &runs[advice.current_run];
    assert_eq!(allocation(run, &advice.settings()).rejected, allocation(run, &[]).rejected);
    let [before, after] = before_and_after(run, advice);
    assert_eq!((after.task_slots, after.count), (before.task_slots, before.count));
    assert_eq!(after.jvm.collector, before.jvm.collector);
    for (place, one) in advice.recommendations.iter().enumerate() {
        assert!(!one.reason.is_empty() && !one.reason.contains("NaN"), "{one:?}");
        assert!(!one.cut || runs.len() >= 3 || one.confidence == Confidence::Low, "{one:?}");
        assert!(advice.recommendations[..place].iter().all(|other| other.key != one.key));
    }
    for offer in &advice.options {
        let mut settings = advice.settings();
        settings.extend(offer.settings.iter().map(|one| (one.key.clone(), one.value.clone())));
        assert_eq!(allocation(run, &settings).rejected, allocation(run, &[]).rejected);
    }
    for outcome in [advice.measured, advice.current, advice.advised].into_iter().flatten() {
        assert!(
            outcome.cost >= 0.0 && outcome.cost.is_finite() && outcome.active_seconds.is_finite()
        );
    }
    assert!(advice.curve.is_sorted_by(|a, b| a.active_seconds >= b.active_seconds - 1e-6));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_advice_covers_every_peak_and_keeps_the_promised_time(sketch in sketches(), count in 1..5_usize) {
        let runs = sketch.runs(count);
        let advice = advice(&runs);
        assert_consistent(&runs, &advice);
        let [_, after] = before_and_after(&runs[0], &advice);
        prop_assert!(after.overhead_mib > sketch.non_heap_mib.into());
        prop_assert!(after.heap_mib > sketch.live_heap_mib.into());
        let demand = sketch.cores_per_task * f64::from(after.task_slots.unwrap());
        prop_assert!(demand / after.requested_cores() <= 1.05 + 1e-9);
        prop_assert!(advice.advised.unwrap().active_seconds <= 1.0501 * advice.reference_active_seconds.unwrap());
    }

    #[test]
    fn advice_taken_twice_settles(sketch in sketches(), count in 1..4_usize, keeps_history: bool) {
        // A third run is what allows an overhead under Spark's minimum.
        prop_assume!(!(keeps_history && count == 2 && sketch.non_heap_mib < 384));
        let mut runs = sketch.runs(count);
        let first = advice(&runs);
        let [_, once] = before_and_after(&runs[0], &first);
        runs.truncate(if keeps_history { count } else { 0 });
        let capped = Sketch { quota_cores: Some(once.requested_cores()), ..sketch.taking(&first) };
        runs.extend(capped.runs(if keeps_history { 1 } else { count }));
        let [_, twice] = before_and_after(&runs[runs.len() - 1], &advice(&runs));
        let sizes = |it: &Container| [it.requested_cores(), it.heap_mib as f64, it.overhead_mib as f64];
        for (from, to) in sizes(&once).into_iter().zip(sizes(&twice)) {
            prop_assert!((to / from - 1.0).abs() <= 0.1, "{from} to {to}");
        }
    }

    #[test]
    fn without_sound_evidence_nothing_is_cut(sketch in sketches(), flaw in 0..5) {
        let kill = (flaw == 0).then_some(ExhaustedMemory::Container);
        let mut run = Sketch { kill, has_agent: flaw != 1, idle_ms: 0, ..sketch }.run();
        run.application.complete = flaw != 2;
        run.application.failed_jobs = u64::from(flaw == 3);
        run.events_missing = flaw == 4;
        let runs = [run];
        let advice = advice(&runs);
        assert_consistent(&runs, &advice);
        let [before, after] = before_and_after(&runs[0], &advice);
        prop_assert!(advice.recommendations.iter().all(|one| !one.cut));
        prop_assert!(after.heap_mib >= before.heap_mib && after.overhead_mib >= before.overhead_mib);
        prop_assert!(after.requested_cores() >= before.requested_cores());
    }

    #[test]
    fn a_locked_key_stays_and_the_rest_is_still_safe(
        sketch in sketches(),
        key in select(vec![HEAP, OVERHEAD, REQUEST, "spark.task.cpus", "spark.executor.cores"]),
    ) {
        let runs = sketch.runs(3);
        let options = Options { locks: vec![key.to_owned()], ..Options::default() };
        let advice = advise(&runs, &Cluster::default(), &options).unwrap();
        assert_consistent(&runs, &advice);
        prop_assert_eq!(value(&advice, key), None);
        let [before, after] = before_and_after(&runs[0], &advice);
        prop_assert!(after.overhead_mib >= before.overhead_mib.min(sketch.non_heap_mib.into()));
        prop_assert!(after.total_mib() >= before.total_mib() || after.overhead_mib >= sketch.non_heap_mib.into());
    }

    #[test]
    fn more_resources_are_never_slower(sketch in sketches(), cores in 0.1..8.0_f64, executors in 1..40_u32) {
        let run = sketch.run();
        let time = |cores, executors| {
            let question = Question { executor_cpu_guarantee: Some(cores), executors: Some(executors), ..Question::default() };
            predict(&run, &Cluster::default(), &question).unwrap().predicted_active_seconds
        };
        prop_assert!(time(cores * 1.5, executors) <= time(cores, executors) * 1.001);
        prop_assert!(time(cores, executors * 2) <= time(cores, executors) * 1.001);
    }
}
