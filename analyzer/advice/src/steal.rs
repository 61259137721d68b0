//! How much of a run's steal time delayed its tasks, which only a quiet run of the job can show.
//!
//! The rest fell on threads that no task waited for, as at the idle end of a pipe.

use corefit_run::agent::summary::StageUsage;

use crate::observed::{Observed, slots};
use crate::predict::{CpuEvidence, Host};

/// A run further away in the history may be of other code or data.
const NEARBY_RUNS: usize = 4;

struct Pace {
    /// Slots and the node's cores, which change a task's pace too.
    layout: (u32, Option<f64>),
    own_cores_per_task: f64,
    /// Of the time, if all that was stolen delayed the tasks.
    stolen_share: f64,
    is_quiet: bool,
}

/// Sets each run that the host disturbed beside the nearest one that it did not.
pub fn compare_with_quiet_runs(runs: &mut [Observed]) {
    let paces: Vec<Option<Pace>> = runs.iter().map(Pace::of).collect();
    for (place, run) in runs.iter_mut().enumerate() {
        let Some(pace) = paces[place].as_ref().filter(|pace| !pace.is_quiet) else { continue };
        let quiet = (1..=NEARBY_RUNS)
            .flat_map(|away| [place.checked_sub(away), Some(place + away)])
            .filter_map(|other| paces.get(other?)?.as_ref())
            .find(|other| other.is_quiet && other.layout == pace.layout);
        if let Some(quiet) = quiet {
            run.assume(Host::Quiet { felt_share: Some(pace.felt_share(quiet)) });
        }
    }
}

impl Pace {
    /// `None` where steal was not measured, or something else set the pace.
    fn of(observed: &Observed) -> Option<Self> {
        observed.usage()?.stolen_us?;
        let cpu = observed.cpu_evidence();
        if observed.doubt().is_some() || cpu.hindrance.is_some() || cpu.is_lower_bound {
            return None;
        }
        let agent = observed.run.agent.as_ref()?;
        let stages: Vec<&StageUsage> = agent.stages.iter().chain(&agent.other_stages).collect();
        let own_us: f64 = stages.iter().map(|stage| stage.cpu_us.own() as f64).sum();
        let task_us: f64 = stages.iter().map(|stage| stage.task_us as f64).sum();
        (own_us > 0.0 && task_us > 0.0).then(|| Self {
            layout: (slots(observed.executor()), cpu.node_cores),
            own_cores_per_task: own_us / task_us,
            stolen_share: stolen_share(&cpu, &stages),
            is_quiet: cpu.heavy_steal_share.is_none(),
        })
    }

    /// A task that was delayed used less CPU a second than it does on a quiet host.
    fn felt_share(&self, quiet: &Self) -> f64 {
        let usual_cores = quiet.own_cores_per_task / (1.0 - quiet.stolen_share);
        let delayed_share = 1.0 - self.own_cores_per_task / usual_cores;
        (delayed_share / self.stolen_share.max(1e-9)).clamp(0.0, 1.0)
    }
}

fn stolen_share(cpu: &CpuEvidence, stages: &[&StageUsage]) -> f64 {
    let windows = stages.iter().flat_map(|stage| cpu.unthrottled(&stage.windows, 0.0));
    let (stolen, left) =
        windows.fold((0.0, 0.0), |sum, one| (sum.0 + one.stolen_seconds, sum.1 + one.seconds));
    stolen / (stolen + left).max(1e-9)
}
