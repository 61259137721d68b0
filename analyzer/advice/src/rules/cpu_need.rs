//! The CPU guarantee that one executor needs, over the recent runs.

use corefit_allocation::Allocation;

use crate::draft::Draft;
use crate::history::cut_confidence;
use crate::observed::{Observed, slots};
use crate::predict::{Hindrance, Plan, Shape};
use crate::{Confidence, Goal, Outcome};

const RECENT_RUNS: usize = 8;
/// Each run weighs this much of the next: half after two runs.
const AGE_WEIGHT: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// What a run that was held back wanted is only inferred.
const HINDERED_WEIGHT: f64 = 0.25;
/// A prediction's median error under a quota (docs/validation.md). Advice aimed at the allowed
/// slowdown itself would break it every other time, so this much, or half of it, is kept back.
const PREDICTION_ERROR: f64 = 0.03;
/// Where only bursts are cut off, an error costs little time and room for it costs many cores.
const MOST_ROOM_FACTOR: f64 = 1.05;
/// Spark waits 30 s for its executors to register, and then starts without them.
const START_SECONDS: f64 = 30.0;
const LEAST_CORES: f64 = 0.1;

struct Member<'a> {
    run: &'a Observed<'a>,
    weight: f64,
    plan: Plan<'a>,
    reference_seconds: f64,
    allowed_seconds: f64,
    /// With room for the prediction's error.
    aimed_seconds: f64,
}

pub struct CpuNeed<'a> {
    /// The basis run first.
    members: Vec<Member<'a>>,
    /// The least that keeps the allowed slowdown, with room for the prediction's error.
    pub cores: f64,
    /// No cut goes under this.
    pub floor_cores: f64,
    /// Why the runs support no cut.
    pub no_cut: Option<String>,
}

/// Rounds up to a figure that a person would write, by at most a tenth.
pub fn tidy(cores: f64) -> f64 {
    let per_core = match cores {
        ..1.0 => 100.0,
        ..4.0 => 20.0,
        _ => 10.0,
    };
    (cores * per_core - 1e-6).ceil() / per_core
}

/// Active time on the earliest run's slots and executors with CPU unthrottled. Later growth of the
/// job counts too, so that advice never takes back a speed-up that its owner paid for.
pub fn reference_seconds(draft: &Draft, run: &Observed) -> f64 {
    let history = draft.history;
    let cores = run.replay().cpu.node_cores.unwrap_or(f64::INFINITY);
    let earliest = history.with_tasks().last().unwrap_or(run);
    let time = |of: &Observed| {
        let shape = Shape { release: None, ..run.shape(&of.allocation, of.run, &[]) };
        run.replay().plan(shape).active_seconds(cores)
    };
    time(earliest).min(time(history.latest()))
}

impl<'a> CpuNeed<'a> {
    pub fn of(draft: &Draft<'a>) -> Option<Self> {
        let history = draft.history;
        let basis = history.basis()?;
        let is_like_basis = |run: &&Observed| {
            !std::ptr::eq(*run, basis)
                && run.usage().is_some() == basis.usage().is_some()
                && run.doubt().is_none()
        };
        let runs = [basis].into_iter().chain(history.with_tasks().filter(is_like_basis));
        let slowdown = history.options.max_slowdown;
        let aim = slowdown - PREDICTION_ERROR.min(slowdown / 2.0);
        let member = |(age, run): (usize, &'a Observed<'a>)| {
            let cpu = &run.replay().cpu;
            let plan = draft.plan(run);
            let reference_seconds = reference_seconds(draft, run);
            // Where fewer executors have used up the allowance, CPU cannot win it back.
            let fastest = plan.active_seconds(cpu.node_cores.unwrap_or(f64::INFINITY));
            let [allowed_seconds, aimed_seconds] = [slowdown, aim].map(|share| {
                (reference_seconds * (1.0 + share)).max(fastest * (1.0 + slowdown / 5.0))
            });
            let trust = if cpu.is_firm() { 1.0 } else { HINDERED_WEIGHT };
            let weight = AGE_WEIGHT.powi(age as i32) * trust;
            Member { run, weight, plan, reference_seconds, allowed_seconds, aimed_seconds }
        };
        let members: Vec<Member> = runs.take(RECENT_RUNS).enumerate().map(member).collect();
        members[0].plan.mean_cores()?;
        let start_cores = basis.replay().cpu.start_cpu_seconds / START_SECONDS;
        let least = start_cores.clamp(LEAST_CORES, 1.0);
        // A throttled run shows what its quota cost, so it needs no room for a prediction's error.
        let latest = match basis.replay().cpu.hindrance {
            Some(Hindrance::Quota { .. }) => least_within(&members[..1], |one| one.allowed_seconds),
            _ => least_cores(&members[..1]),
        };
        let cores = least_cores(&members).max(latest).max(least);
        let mut need = Self { members, cores: tidy(cores), floor_cores: tidy(least), no_cut: None };
        need.limit_cuts(draft);
        Some(need)
    }

    /// Use is not demand: a run that was held back allows a cut only to its use plus its waits.
    fn limit_cuts(&mut self, draft: &Draft) {
        let history = draft.history;
        let cpu = &self.members[0].run.replay().cpu;
        if let Some(doubt) = history.latest().doubt().or(self.members[0].run.doubt()) {
            self.no_cut = Some(format!("the run {doubt}"));
        } else if cpu.is_lower_bound {
            self.no_cut = Some("the CPU seen is a lower bound".to_owned());
        }
        let is_free = |member: &Member| member.run.replay().cpu.hindrance.is_none();
        // An earlier run with free CPU stands in for the ones before it.
        let recent = self.members.iter().take_while(|member| !is_free(member));
        let failed = history.with_tasks().take(RECENT_RUNS).filter(|run| !run.succeeded());
        for run in recent.map(|member| member.run) {
            let scale = f64::from(slots(draft.executor())) / f64::from(slots(run.executor()));
            let bound = run.replay().cpu.upper_bound_cores.map(|cores| cores * scale.max(1.0));
            self.floor_cores = self.floor_cores.max(bound.map_or(f64::INFINITY, tidy));
        }
        for run in failed {
            let used = draft.plan(run).mean_cores().unwrap_or(0.0);
            self.floor_cores = self.floor_cores.max(tidy(used));
        }
    }

    pub fn basis(&self) -> &'a Observed<'a> {
        self.members[0].run
    }

    pub fn plan(&self) -> &Plan<'a> {
        &self.members[0].plan
    }

    pub fn runs(&self) -> usize {
        self.members.len()
    }

    /// Against the reference, for the basis run: 0.05 is 5% slower.
    pub fn slowdown(&self, cores: f64) -> f64 {
        self.plan().active_seconds(cores) / self.members[0].reference_seconds.max(1e-9) - 1.0
    }

    pub fn confidence(&self, cut: bool) -> Confidence {
        let needs: Vec<f64> = self.members.chunks(1).map(least_cores).collect();
        let cpu = &self.basis().replay().cpu;
        let is_inferred = cpu.is_inferred() || cpu.is_lower_bound;
        let most = if is_inferred { Confidence::Medium } else { Confidence::High };
        let least = if cut { Confidence::Low } else { Confidence::Medium };
        cut_confidence(&needs).clamp(least, most)
    }

    /// The basis run under `allocation`, but for a guarantee of `cores` that is paid for as such.
    pub fn outcome(&self, draft: &Draft, allocation: &Allocation, cores: f64) -> Option<Outcome> {
        let mut allocation = allocation.clone();
        let asked = cores * draft.executor().requested_cores() / draft.guarantee();
        let is_default = |id: Option<u32>| id == Some(0);
        for one in allocation.containers.iter_mut().filter(|it| is_default(it.resource_profile_id))
        {
            one.cpu_request_millis = Some((asked * 1000.0).round() as u64);
            one.granted_vcores = None;
        }
        self.basis().outcome(&allocation, self.plan().on(cores), draft.history.options.prices)
    }

    /// The cheapest guarantee that the goal admits. More CPU can cost less, as it frees memory sooner.
    pub fn cheapest_cores(&self, draft: &Draft) -> f64 {
        let least = match draft.history.options.goal {
            Goal::Balanced => self.cores,
            Goal::Cost => self.floor_cores.min(self.cores),
        };
        let most = self.plan().most_useful_cores().max(self.cores);
        let most = most.min(self.basis().replay().cpu.node_cores.unwrap_or(most)).max(least);
        let steps = std::iter::successors(Some(least), |cores| Some(tidy(cores * 1.05)));
        let cost = |cores| Some((cores, self.outcome(draft, &draft.allocation, cores)?.cost));
        let costs: Vec<(f64, f64)> =
            steps.take_while(|it| *it <= most).take(200).filter_map(cost).collect();
        let lowest = costs.iter().map(|(_, cost)| *cost).fold(f64::INFINITY, f64::min);
        // Costs this close are equal to the model, so the goal breaks the tie.
        let mut as_cheap = costs.iter().filter(|(_, cost)| *cost <= lowest * 1.01);
        let chosen = match draft.history.options.goal {
            Goal::Balanced => as_cheap.next(),
            Goal::Cost => as_cheap.next_back(),
        };
        chosen.map_or(self.cores, |(cores, _)| *cores)
    }
}

fn least_cores(members: &[Member]) -> f64 {
    let bare = least_within(members, |one| one.allowed_seconds);
    least_within(members, |one| one.aimed_seconds).min(bare * MOST_ROOM_FACTOR)
}

fn least_within(members: &[Member], seconds: fn(&Member) -> f64) -> f64 {
    let overrun = |cores: f64| -> f64 {
        let share = |one: &Member| one.plan.active_seconds(cores) / seconds(one).max(1e-9);
        members.iter().map(|one| one.weight * (share(one) - 1.0 - 1e-9)).sum()
    };
    let most = members.iter().map(|one| one.plan.most_useful_cores()).fold(0.01, f64::max);
    let (mut low, mut high) = (0.0, most.min(1e4));
    while high - low > 0.002 * high.max(0.1) {
        let middle = (low + high) / 2.0;
        *(if overrun(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    high
}
