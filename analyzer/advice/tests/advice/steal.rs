//! Runs on virtual machines whose host withholds CPU.

use corefit_advice::{Confidence, FindingKind, Question, predict};
use corefit_allocation::Cluster;

use crate::generated::*;

fn robbed(sketch: &Sketch, steal: f64) -> Sketch {
    Sketch { steal: Some(steal), ..sketch.clone() }
}

#[test]
fn the_advice_is_what_a_quiet_host_would_have_led_to() {
    for cores_per_task in [0.1, 0.5, 0.8, 2.0] {
        let quiet = Sketch { cores_per_task, ..Sketch::on(KUBERNETES) };
        let (expected, got) = (quiet.advice(), robbed(&quiet, 0.5).advice());
        assert!(value(&expected, REQUEST).is_some());
        assert_eq!(got.settings(), expected.settings());
        assert_eq!(got.recommendations[0].confidence, Confidence::Medium);
    }
}

fn need(sketches: &[&Sketch]) -> f64 {
    let runs: Vec<_> = sketches.iter().map(|sketch| sketch.run()).collect();
    advice(&runs).needs.executor_cores.unwrap()
}

#[test]
fn a_quiet_run_shows_how_much_of_the_steal_delayed_tasks() {
    for cores_per_task in [0.1, 0.5, 2.0] {
        let quiet = robbed(&Sketch { cores_per_task, ..Sketch::on(KUBERNETES) }, 0.0);
        for felt_steal in [0.0, 0.5, 1.0] {
            let noisy = Sketch { felt_steal, ..robbed(&quiet, 0.5) };
            for runs in [[&quiet, &noisy, &noisy], [&noisy, &noisy, &quiet]] {
                assert_eq!(need(&runs), need(&[&quiet; 3]), "{cores_per_task}, {felt_steal}");
            }
        }
    }
}

#[test]
fn without_a_quiet_run_like_it_all_steal_is_taken_to_have_delayed_tasks() {
    let unmeasured = Sketch { cores_per_task: 0.5, ..Sketch::on(KUBERNETES) };
    let quiet = robbed(&unmeasured, 0.0);
    let noisy = Sketch { felt_steal: 0.0, ..robbed(&quiet, 0.5) };
    let alone = need(&[&noisy]);
    assert!(alone > 1.2 * need(&[&quiet]));
    let more_slots = quiet.clone().with(&[("spark.executor.cores", "8")]);
    let throttled = Sketch { quota_cores: Some(1.6), ..quiet.clone() };
    for other in [&unmeasured, &more_slots, &throttled] {
        assert_eq!(need(&[other, &noisy]), alone, "{other:?}");
    }
    assert_eq!(need(&[&quiet, &noisy, &noisy, &noisy, &noisy, &noisy]), alone);
}

#[test]
fn a_job_that_grew_on_a_busy_host_gets_at_least_what_it_used() {
    let before = robbed(&Sketch { cores_per_task: 0.5, ..Sketch::on(KUBERNETES) }, 0.0);
    let grown = Sketch { cores_per_task: 0.9, ..before.clone() };
    let noisy = Sketch { felt_steal: 0.0, ..robbed(&grown, 0.5) };
    assert_eq!(need(&[&before, &noisy]), need(&[&grown]));
}

#[test]
fn only_heavy_steal_is_reported_and_with_its_cost() {
    let found = |steal| {
        let advice = robbed(&Sketch::on(KUBERNETES), steal).advice();
        [FindingKind::StolenCpu, FindingKind::CrowdedNode]
            .map(|kind| finding(&advice, kind).map(str::to_owned))
    };
    assert_eq!(found(0.02), [None, None]);
    let [Some(text), None] = found(0.25) else { panic!("expected steal alone") };
    assert!(text.contains("withheld 20%") && text.contains("150 s"), "{text}");
}

#[test]
fn what_the_host_took_is_not_blamed_on_a_quota() {
    let quiet = Sketch { cores_per_task: 0.5, ..Sketch::on(KUBERNETES) };
    // The quota alone costs 25%, and the host alone 20%.
    let capped = Sketch { quota_cores: Some(1.6), ..quiet.with(&[(REQUEST, "1.6")]) };
    let [expected, got] =
        [capped.clone(), robbed(&capped, 0.4)].map(|it| it.advice().needs.executor_cores.unwrap());
    assert!((got / expected - 1.0).abs() < 0.03, "{got} against {expected}");
}

#[test]
fn time_that_the_host_took_is_no_regression() {
    let before = robbed(&Sketch::on(KUBERNETES), 0.0);
    let is_flagged = |after: Sketch| {
        finding(&advice(&[before.run(), after.run()]), FindingKind::Regression).is_some()
    };
    assert!(!is_flagged(robbed(&before, 0.5)));
    // The same work took more CPU time, at the usual pace.
    assert!(!is_flagged(Sketch { task_ms: 80_000, felt_steal: 0.0, ..robbed(&before, 0.5) }));
    assert!(is_flagged(Sketch { task_ms: 90_000, ..robbed(&before, 0.5) }));
}

#[test]
fn a_question_is_answered_for_the_same_host_and_says_so() {
    let run = robbed(&Sketch::on(KUBERNETES), 0.25).run();
    let question = Question { executor_cpu_guarantee: Some(4.0), ..Question::default() };
    let answer = predict(&run, &Cluster::default(), &question).unwrap();
    assert_eq!(answer.predicted_active_seconds.round(), 750.0);
    assert!(answer.warnings.iter().any(|text| text.contains("steal time")));
}
