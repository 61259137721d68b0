//! Replays a run with other slots, executors and CPU.
//!
//! A run is a series of phases, with driver-only time between them. [`Replay::plan`] reschedules
//! each phase's tasks; [`Plan::on`] then stretches its CPU windows to fit a guarantee.

mod demand;
mod held;
mod phase;
mod phase_cpu;
mod repeats;
mod schedule;
mod sharing;

use corefit_run::summary::RunSummary;

pub use self::demand::{CpuEvidence, HEAVY_JIT_SHARE, Hindrance, Host};
pub use self::held::{Held, Release};
use self::phase::{Phase, Reshaped};
pub use self::schedule::LONGEST_WARM_UP_MS;
pub use self::sharing::SharedMemory;

/// How tasks are laid out on executors of the default profile.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    pub slots: u32,
    /// The most held at once. `None` is as the run held them.
    pub executors: Option<u32>,
    /// Idle executors are given back sooner than they were in the run.
    pub release: Option<Release>,
    /// An executor has more slots than in the run.
    pub shared_memory: Option<SharedMemory>,
}

impl Shape {
    fn as_run(slots: u32) -> Self {
        Self { slots, executors: None, release: None, shared_memory: None }
    }
}

#[derive(Debug)]
pub struct Replay {
    pub cpu: CpuEvidence,
    pub held: Held,
    slots: u32,
    active_seconds: f64,
    phases: Vec<Phase>,
    /// The stages that the summary had no room for. They change as the others do.
    rest: Phase,
}

#[derive(Debug)]
pub struct Plan<'a> {
    replay: &'a Replay,
    phases: Vec<Reshaped<'a>>,
    executor_seconds: f64,
    /// Spent waiting for executors that were given back.
    ramp_seconds: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub active_seconds: f64,
    /// Time that executors are held if the application lasts as long as it did.
    pub executor_seconds: f64,
    /// What they are held for on top of that, as phases grow or shrink.
    pub added_executor_seconds: f64,
    /// How much later executors come up.
    pub added_start_seconds: f64,
}

impl Replay {
    pub fn new(run: &RunSummary, slots: u32, node_cores: Option<f64>, host: Host) -> Self {
        let cpu = CpuEvidence::of(run, node_cores, host);
        let held = Held::of(run, slots);
        let (phases, rest) = phase::split(run, slots, &held, &cpu);
        Self { cpu, held, slots, active_seconds: run.active_ms as f64 / 1000.0, phases, rest }
    }

    pub fn shape(&self) -> Shape {
        Shape::as_run(self.slots)
    }

    pub fn plan(&self, shape: Shape) -> Plan<'_> {
        let mut unpaid_seconds = 0.0;
        let reshape = |phase| {
            let held = Phase::executors(phase);
            let executors = self.held.scaled(held, shape.executors).max(held.min(1.0));
            phase.reshape(shape, executors, &mut unpaid_seconds)
        };
        let mut phases: Vec<Reshaped> = self.phases.iter().map(reshape).collect();
        phases.push(self.rest.reshape_like(&phases));
        let (executor_seconds, ramp_seconds) = self.held.seconds(shape);
        Plan { replay: self, phases, executor_seconds, ramp_seconds }
    }

    /// The run as it went.
    pub fn measured(&self) -> Timing {
        Timing {
            active_seconds: self.active_seconds,
            executor_seconds: self.held.seconds(self.shape()).0,
            added_executor_seconds: 0.0,
            added_start_seconds: 0.0,
        }
    }

    /// Active time from the scheduling simulation alone, with no correction from the run's clock.
    pub fn simulated_active_seconds(&self) -> f64 {
        self.active_seconds + self.phases.iter().map(Phase::simulation_error).sum::<f64>()
    }

    /// The part of the run's active time that a quiet host saves.
    pub fn stolen_seconds(&self) -> f64 {
        self.phases.iter().chain([&self.rest]).map(Phase::stolen_seconds).sum()
    }

    /// Active time in which no stage ran tasks.
    pub fn driver_only_seconds(&self) -> f64 {
        let phases = self.phases.iter().chain([&self.rest]);
        (self.active_seconds - phases.map(Phase::seconds).sum::<f64>()).max(0.0)
    }
}

impl Plan<'_> {
    /// With `cores` for each executor, and no more.
    pub fn on(&self, cores: f64) -> Timing {
        let mut timing = Timing {
            active_seconds: self.replay.active_seconds + self.ramp_seconds,
            executor_seconds: self.executor_seconds,
            added_executor_seconds: 0.0,
            added_start_seconds: self.replay.cpu.added_start_seconds(cores),
        };
        for phase in &self.phases {
            let added = phase.added_seconds(cores);
            timing.active_seconds += added;
            timing.added_executor_seconds += added * phase.executors;
        }
        timing.active_seconds = timing.active_seconds.max(0.0);
        timing
    }

    pub fn active_seconds(&self, cores: f64) -> f64 {
        self.on(cores).active_seconds
    }

    /// The guarantee past which nothing gets faster.
    pub fn most_useful_cores(&self) -> f64 {
        self.phases.iter().map(Reshaped::peak_cores).fold(0.0, f64::max)
    }

    /// The stage that would lose most time to spills that the run did not have.
    pub fn spilling_stage(&self) -> Option<u32> {
        let spills = self.phases.iter().filter_map(|phase| phase.spill);
        spills.max_by(|a, b| a.task_ms.total_cmp(&b.task_ms)).map(|spill| spill.stage_id)
    }

    /// One executor's mean while it runs tasks, unthrottled.
    pub fn mean_cores(&self) -> Option<f64> {
        let sums = self.phases.iter().map(Reshaped::cpu_and_busy_seconds);
        let (cpu, busy) = sums.fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        (busy > 0.0).then(|| cpu / busy)
    }
}
