//! One run's time and cost under other settings.

use corefit_allocation::{Allocation, Cluster, Container, Manager, allocate};
use corefit_run::summary::RunSummary;
use serde::Serialize;

use crate::observed::{Observed, guarantee, release_of, slots};
use crate::predict::{HEAVY_JIT_SHARE, Host, Plan, Shape};
use crate::settings::{self, Overrides};
use crate::words::{cores, counted};
use crate::{Change, Error, Outcome, Prices};

/// The model's own error, as shares. docs/validation.md counts the real runs inside the range.
const CPU_ERROR: f64 = 0.15;
const SHAPE_ERROR: f64 = 0.15;
/// Runs with the same settings differ by this much.
const RUN_TO_RUN: f64 = 0.1;
/// On a shared host, a processor that a quota leaves idle resumes slower, and adds up to this share
/// of the delay. A full node has no idle processor. docs/validation.md has the measurements.
const MOST_RESUME_SHARE: f64 = 0.35;
/// The keys whose effect is replayed or priced.
const MODELLED: [&str; 8] = [
    "cores",
    "cpus",
    "instances",
    "dynamicAllocation",
    "emoryOverhead",
    "spark.master",
    "deployMode",
    "spark.driver.memory",
];

#[derive(Debug, Clone, Default)]
pub struct Question {
    /// The cores that each executor gets, and no more.
    pub executor_cpu_guarantee: Option<f64>,
    /// Under dynamic allocation, the most at once.
    pub executors: Option<u32>,
    pub settings: Vec<(String, String)>,
    pub prices: Option<Prices>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Layout {
    pub executors: u32,
    pub slots_per_executor: u32,
    /// The most that each executor gets. `None` is whatever it wants.
    pub cpu_cap_cores: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Prediction {
    pub active_seconds: f64,
    pub predicted_active_seconds: f64,
    /// The range to expect. It has no upper end where the run cannot show one.
    pub predicted_low_seconds: f64,
    pub predicted_high_seconds: Option<f64>,
    /// The prediction if executors get only what their manager guarantees, as on a full node.
    pub guaranteed_cores: f64,
    pub guaranteed_active_seconds: f64,
    /// The run's own settings through the scheduling simulation, with no help from its clock.
    pub simulated_active_seconds: f64,
    /// One executor's mean demand while it runs tasks. A lower bound without the agent.
    pub mean_executor_cores: Option<f64>,
    pub measured_layout: Layout,
    pub predicted_layout: Layout,
    pub measured: Option<Outcome>,
    pub predicted: Option<Outcome>,
    pub change: Option<Change>,
    /// Where the question lies outside what the run can show.
    pub warnings: Vec<String>,
}

pub fn predict(
    run: &RunSummary,
    cluster: &Cluster,
    question: &Question,
) -> Result<Prediction, Error> {
    let cluster = &cluster.with_measurements(run);
    let observed = Observed::new(run, cluster, Host::AsItWas)?;
    let mut allocation = allocate(&observed.job, cluster, &question.settings)?;
    if let (None, Some(refusal)) = (&observed.allocation.rejected, &allocation.rejected) {
        return Err(Error::Rejected(refusal.trim_end_matches('.').to_owned()));
    }
    if !observed.ran_tasks() {
        return Err(Error::NoTasks);
    }
    let replay = observed.replay();
    let mut shape = observed.shape(&allocation, run, &question.settings);
    shape.executors = question.executors.or(shape.executors);
    let executors = shape.executors.unwrap_or(replay.held.peak);
    let cap = question.executor_cpu_guarantee.or_else(|| cap(&observed, &allocation, question));
    let plan = replay.plan(shape);
    let node_cores =
        node_share(&observed, executors).filter(|_| shape != replay.shape() || cap.is_some());
    let given_cores = cap.into_iter().chain(node_cores).fold(f64::INFINITY, f64::min);
    let is_as_run = shape == replay.shape()
        && cap == replay.cpu.quota_cores
        && question.executor_cpu_guarantee.is_none();
    let timing = if is_as_run { replay.measured() } else { plan.on(given_cores) };
    let guaranteed_cores =
        question.executor_cpu_guarantee.unwrap_or(guarantee(allocation.default_executor()));
    let mut warnings = warnings(&observed, &allocation, question, shape);
    warnings.extend(plan.spilling_stage().map(|id| {
        format!(
            "Stage {id} would begin to spill, since more tasks divide the same memory. What that \
             costs is a rough guess: give the executor more memory with its slots."
        )
    }));
    if let Some(cores) = question.executor_cpu_guarantee {
        for one in allocation.containers.iter_mut().filter(|it| it.resource_profile_id == Some(0)) {
            (one.cpu_request_millis, one.granted_vcores) =
                (Some((cores * 1e3).round() as u64), None);
        }
    }
    if let Some(all) =
        node_cores.filter(|all| cap.is_none_or(|cap| *all < cap) && plan.mean_cores() > Some(*all))
    {
        warnings.push(format!(
            "Executors would want more than the {} that their node leaves each, and are held to \
             that. For other nodes, give --node-cores.",
            cores(all)
        ));
    }
    let roomy = replay.plan(Shape { shared_memory: None, ..shape });
    let toll = plan.active_seconds(given_cores) - roomy.active_seconds(given_cores);
    let (low, high) = range(&observed, &plan, shape, timing.active_seconds, toll);
    let is_unbounded = replay.cpu.is_lower_bound
        && !is_as_run
        && (cap.is_some() || shape.slots > replay.shape().slots);
    let measured = observed.measured(question.prices);
    let predicted = observed.outcome(&allocation, timing, question.prices);
    Ok(Prediction {
        active_seconds: run.active_ms as f64 / 1000.0,
        predicted_active_seconds: timing.active_seconds,
        predicted_low_seconds: low,
        predicted_high_seconds: (!is_unbounded).then_some(high),
        guaranteed_cores,
        guaranteed_active_seconds: plan.active_seconds(guaranteed_cores.min(given_cores)),
        simulated_active_seconds: replay.simulated_active_seconds(),
        mean_executor_cores: replay.plan(replay.shape()).mean_cores(),
        measured_layout: Layout {
            executors: replay.held.peak,
            slots_per_executor: replay.shape().slots,
            cpu_cap_cores: replay.cpu.quota_cores,
        },
        predicted_layout: Layout { executors, slots_per_executor: shape.slots, cpu_cap_cores: cap },
        measured,
        predicted,
        change: measured.zip(predicted).map(|(before, after)| Change::between(&before, &after)),
        warnings,
    })
}

/// A question about the pod's request is one about a full node. Otherwise CPU is as free as it was.
fn cap(observed: &Observed, allocation: &Allocation, question: &Question) -> Option<f64> {
    let (before, after) = (observed.executor(), allocation.default_executor());
    let asked = |key| {
        let text =
            question.settings.iter().rev().find(|(name, _)| name == key).map(|(_, text)| text);
        Some(corefit_allocation::size::cpu_millis(text?).ok().filter(|it| *it > 0)? as f64 / 1e3)
    };
    let quota = observed.replay().cpu.quota_cores;
    let enforced =
        if after.enforced_cores == before.enforced_cores { quota } else { after.enforced_cores };
    asked(settings::REQUEST_CORES).or(asked(settings::LIMIT_CORES)).or(enforced)
}

/// The most that one executor can get of its node. A local cluster's executors share one.
fn node_share(observed: &Observed, executors: u32) -> Option<f64> {
    let master = settings::value(observed.run, "spark.master").unwrap_or("");
    let sharing = if master.starts_with("local-cluster") { executors.max(1) } else { 1 };
    Some(observed.replay().cpu.node_cores? / f64::from(sharing))
}

/// `toll` is the part of `predicted` that is due to shared memory. It may be nothing, or double.
fn range(observed: &Observed, plan: &Plan, shape: Shape, predicted: f64, toll: f64) -> (f64, f64) {
    let replay = observed.replay();
    let active = replay.measured().active_seconds;
    let unthrottled = plan.active_seconds(f64::INFINITY);
    let freed = (active - replay.plan(replay.shape()).active_seconds(f64::INFINITY)).abs();
    let rescheduled = match shape == replay.shape() {
        true => 0.0,
        false => SHAPE_ERROR * predicted + (replay.simulated_active_seconds() - active).abs(),
    };
    let stretched = CPU_ERROR * ((predicted - unthrottled).abs() + freed);
    let error = RUN_TO_RUN * predicted + rescheduled.hypot(stretched).hypot(toll);
    // Tasks run slow code until it is compiled, and on other slots they do more of that.
    let colder = if shape == replay.shape() { 0.0 } else { replay.cpu.jit_share * predicted };
    let resumed = MOST_RESUME_SHARE * (predicted - unthrottled).max(0.0);
    ((predicted - error).max(0.0), predicted + error + colder + resumed)
}

fn warnings(
    observed: &Observed,
    allocation: &Allocation,
    question: &Question,
    shape: Shape,
) -> Vec<String> {
    let (run, replay) = (observed.run, observed.replay());
    let (before, after) = (observed.executor(), allocation.default_executor());
    let executors =
        f64::from(shape.executors.unwrap_or(replay.held.peak)) / f64::from(replay.held.peak);
    let all_slots = executors * f64::from(shape.slots) / f64::from(slots(before));
    let mut warnings = Vec::new();
    let mut warn = |applies: bool, text: &str| warnings.extend(applies.then(|| text.to_owned()));
    warn(
        !replay.cpu.has_windows,
        "The run had no agent, so only the task threads' own CPU is known: under a CPU cap the \
         time is a lower bound.",
    );
    warn(
        replay.cpu.has_windows && replay.cpu.is_lower_bound,
        "The agent missed some CPU, so under a cap the time is a lower bound.",
    );
    warn(
        replay.cpu.hindrance.is_some(),
        "The run was short of CPU, so what it wanted is inferred from its waits.",
    );
    warn(
        replay.cpu.heavy_steal_share.is_some(),
        "The virtual machines' host withheld CPU (steal time), and this assumes that it goes on. On \
         a quiet host the job is faster, and loses more to a CPU cap.",
    );
    warn(
        !observed.succeeded(),
        "The run failed or did not finish, so this covers only the part that ran.",
    );
    warn(
        all_slots > 1.0 && replay.cpu.jit_share >= HEAVY_JIT_SHARE,
        "Much of the run was JIT warm-up. Such runs gain less from more slots or executors than \
         predicted, and can get slower.",
    );
    warn(
        all_slots > 1.0,
        "The run cannot show whether disks, network or a database keep up with more tasks at once, \
         or whether Spark would plan more partitions.",
    );
    warn(
        !(0.25..=4.0).contains(&all_slots),
        "That is over four times, or under a quarter of, the run's slots: take it as a rough guide.",
    );
    warn(
        shape.shared_memory.is_some_and(|memory| {
            memory.heap_factor * f64::from(slots(before)) < f64::from(shape.slots)
        }),
        "Each slot has less heap. Longer collections and new spills are estimated, but not whether \
         the heap runs out.",
    );
    warn(
        executors < 1.0,
        "Fewer executors each hold more cached data: evictions and spills are not predicted.",
    );
    warn(
        allocation.manager == Manager::Local && shape.executors.is_some(),
        "A local run has no network, which separate executors would pay for.",
    );
    warn(
        release_of(run).is_some()
            && !settings::is_true(settings::overridden(run, &question.settings, settings::DYNAMIC)),
        "Executors are still taken to come and go as they did under dynamic allocation.",
    );
    warn(
        run.stages.iter().any(|stage| stage.profile_id != 0),
        "Stages with a custom resource profile are left as they ran.",
    );
    if run.stages_omitted > 0 {
        warnings.push(format!(
            "The {} with the least work follow the mean of the others.",
            counted(run.stages_omitted, "stage")
        ));
    }
    warnings.extend(side_effects(run, before, after, &question.settings));
    warnings
}

fn side_effects(
    run: &RunSummary,
    before: &Container,
    after: &Container,
    given: &Overrides,
) -> Vec<String> {
    let threads_change =
        run.application.uses_python && before.omp_num_threads != after.omp_num_threads;
    let changed = [
        (before.jvm.processors != after.jvm.processors, "the JVM's processor count"),
        (before.jvm.collector != after.jvm.collector, "the garbage collector"),
        (threads_change, "OMP_NUM_THREADS"),
    ];
    let effects = changed.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| {
        format!("These settings also change {what}. The prediction holds if that is pinned.")
    });
    let unmodelled =
        given.iter().filter(|(key, _)| !MODELLED.iter().any(|word| key.contains(word)));
    effects
        .chain(unmodelled.map(|(key, _)| format!("What {key} does to the time is not predicted.")))
        .collect()
}
