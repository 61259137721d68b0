//! The driver's CPU. It has no windows, so only its mean and its throttling are known.

use corefit_allocation::Manager;
use corefit_allocation::size::cpu_quantity;
use corefit_run::agent::summary::Jvm;

use super::is_worth_cutting;
use crate::draft::{Draft, Step};
use crate::history::cut_confidence;
use crate::observed::Observed;
use crate::words::{cores, counted, percent};
use crate::{Confidence, Topic};

/// Its bursts are unseen, so it keeps this many times its mean.
const BURST_FACTOR: f64 = 2.0;
/// In a shorter life the mean is mostly the JVM's start.
const SETTLED_SECONDS: f64 = 300.0;
/// The share of the application's time that a fraction of a core may cost, at the very most.
const FRACTION_DELAY_SHARE: f64 = 0.01;

fn driver<'a>(run: &Observed<'a>) -> Option<&'a Jvm> {
    run.run.agent.as_ref()?.driver.as_ref().filter(|jvm| jvm.usage.measured_ms > 0)
}

/// With its waits for a core, where it was throttled.
fn mean_cores(jvm: &Jvm) -> f64 {
    let usage = &jvm.usage;
    let wait_ms = usage.core_wait_ms.filter(|_| usage.was_throttled()).unwrap_or(0);
    usage.cpu_ms.total().saturating_add(wait_ms) as f64 / usage.measured_ms as f64
}

pub fn advise(draft: &mut Draft) {
    let (history, container) = (draft.history, draft.allocation.driver());
    let Some(latest) = driver(history.latest()).filter(|_| container.placed) else { return };
    let mean = history.runs.iter().filter_map(driver).map(mean_cores).fold(0.0, f64::max);
    let has_request = draft.allocation.manager == Manager::Kubernetes
        && draft.allocation.spark_version.at_least(3, 0);
    let is_enough = |cores: &f64| has_request && mean * (1.0 / cores - 1.0) <= FRACTION_DELAY_SHARE;
    let current = container.requested_cores();
    let is_throttled = latest.usage.was_throttled();
    let is_settled = latest.usage.measured_ms as f64 / 1000.0 >= SETTLED_SECONDS;
    let roomy =
        [0.25, 0.5].into_iter().find(is_enough).unwrap_or((mean * BURST_FACTOR).ceil().max(1.0));
    let may_cut = history.may_cut() && latest.usage.cpu_gap.is_none() && !is_throttled;
    let wanted = match () {
        () if mean > current && (is_throttled || is_settled) => mean.ceil(),
        () if may_cut && is_worth_cutting(current, roomy) => roomy,
        () => return,
    };
    let (key, unit) = match has_request {
        true => ("spark.kubernetes.driver.request.cores", 0.001),
        false => ("spark.driver.cores", 1.0),
    };
    let to = draft.limits.nearest(key, current, wanted, unit);
    let means: Vec<f64> = history.sound().filter_map(driver).map(mean_cores).collect();
    let cut = to < current;
    let confidence =
        if cut { cut_confidence(&means).min(Confidence::Medium) } else { Confidence::Medium };
    let step = Step { topic: Topic::DriverCpu, confidence, cut };
    let mut reason = format!(
        "The driver wanted {} on average ({}).",
        cores(mean),
        counted(means.len().max(1), "run")
    );
    if let Some(share) = latest.usage.throttled_share().filter(|_| is_throttled) {
        reason += &format!(" It was throttled in {} of its periods.", percent(share));
    }
    let text = |cores: f64| cpu_quantity((cores * 1000.0).round() as u64);
    let mut group = vec![step.set(key, text(current), text(to), reason)];
    if let Some(limit) = container.enforced_cores.filter(|limit| has_request && *limit < to) {
        let reason = format!("The limit of {} would be under the request.", cores(limit));
        group.push(step.set("spark.kubernetes.driver.limit.cores", text(limit), text(to), reason));
    }
    if to != current {
        draft.take_or_warn(group);
    }
}
