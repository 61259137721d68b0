//! One run, with what the manager gave it and what it shows.

use std::cell::OnceCell;

use corefit_allocation::size::MIB;
use corefit_allocation::{Allocation, Cluster, Container, InputError, Job, allocate};
use corefit_run::agent::summary::Usage;
use corefit_run::summary::RunSummary;

use crate::kills::{self, Kill};
use crate::predict::{CpuEvidence, Held, Host, Release, Replay, Shape, SharedMemory, Timing};
use crate::settings::{self, Overrides, RESERVED_HEAP_MIB};
use crate::{Outcome, Prices};

pub struct Observed<'a> {
    pub run: &'a RunSummary,
    pub job: Job,
    pub allocation: Allocation,
    pub kills: Vec<Kill>,
    node_cores: Option<f64>,
    host: Host,
    replay: OnceCell<Replay>,
}

impl<'a> Observed<'a> {
    pub fn new(run: &'a RunSummary, cluster: &Cluster, host: Host) -> Result<Self, InputError> {
        let job = Job::from_run(run);
        let allocation = allocate(&job, cluster, &[])?;
        let kills = kills::of(run, &allocation);
        Ok(Self {
            run,
            job,
            allocation,
            kills,
            node_cores: cluster.node_cores,
            host,
            replay: OnceCell::new(),
        })
    }

    pub fn assume(&mut self, host: Host) {
        self.host = host;
        self.replay.take();
    }

    pub fn replay(&self) -> &Replay {
        self.replay.get_or_init(|| self.replay_on(self.host))
    }

    fn replay_on(&self, host: Host) -> Replay {
        Replay::new(self.run, slots(self.executor()), self.node_cores, host)
    }

    /// The replay's, for less work.
    pub fn cpu_evidence(&self) -> CpuEvidence {
        CpuEvidence::of(self.run, self.node_cores, self.host)
    }

    /// What the host cost if all that it took delayed tasks. A busy host also slows the CPU that it
    /// gives, so this is what a slow run is excused.
    pub fn most_stolen_seconds(&self) -> f64 {
        match self.host {
            Host::Quiet { felt_share: None } => self.replay().stolen_seconds(),
            _ => self.replay_on(Host::QUIET).stolen_seconds(),
        }
    }

    pub fn executor(&self) -> &Container {
        self.allocation.default_executor()
    }

    /// The agent's figures for executors of the default profile.
    pub fn usage(&self) -> Option<&Usage> {
        self.run.agent.as_ref()?.profiles.get(&0)
    }

    /// SQL's sorts, joins and aggregations use the off-heap pool if there is one. RDDs' do not.
    pub fn executes_off_heap(&self) -> bool {
        self.executor().off_heap_mib > 0 && self.run.tasks.peak_off_heap_bytes != Some(0)
    }

    pub fn succeeded(&self) -> bool {
        self.run.application.complete && self.run.application.failed_jobs == 0
    }

    pub fn ran_tasks(&self) -> bool {
        self.run.active_ms > 0 && self.run.tasks.attempts > 0
    }

    /// Why its peaks may be lower than the job's, so that nothing may be cut on its word.
    pub fn doubt(&self) -> Option<&'static str> {
        let application = &self.run.application;
        let lost_records = self.run.agent.as_ref().is_some_and(|agent| agent.records_lost > 0);
        [
            (!application.complete, "did not finish"),
            (application.failed_jobs > 0, "had a failed job"),
            (!self.kills.is_empty(), "ran out of memory"),
            (self.run.events_missing || lost_records, "has gaps in its log"),
            (!self.ran_tasks(), "ran no tasks"),
        ]
        .into_iter()
        .find_map(|(applies, doubt)| applies.then_some(doubt))
    }

    /// How this run's tasks would lie under `allocation`, which is of `run` with `overrides`.
    pub fn shape(&self, allocation: &Allocation, run: &RunSummary, overrides: &Overrides) -> Shape {
        let (own, other) = (self.executor(), allocation.default_executor());
        let release = release(run, overrides);
        let own_release = release_of(self.run);
        let bound = |container: &Container, is_dynamic: bool| match is_dynamic {
            true => container.max_count,
            false => container.count,
        };
        let (before, after) = (bound(own, own_release.is_some()), bound(other, release.is_some()));
        // A bound that the run never reached can be raised to no effect.
        let held = &self.replay().held;
        let was_slack = held.is_dynamic && before.is_none_or(|most| most > held.peak.into());
        let matters = |most: &u64| after != before && !(was_slack && *most >= held.peak.into());
        Shape {
            slots: slots(other),
            executors: after.filter(matters).map(|most| most.clamp(1, 1_000_000) as u32),
            release: release.filter(|_| release != own_release),
            shared_memory: (slots(other) > slots(own)).then(|| SharedMemory {
                heap_factor: other.heap_mib as f64 / own.heap_mib.max(1) as f64,
                pool_bytes_before: self.pool_bytes(own, settings::memory_fraction(self.run, &[])),
                pool_bytes: self.pool_bytes(other, settings::memory_fraction(run, overrides)),
            }),
        }
    }

    /// What this run's tasks would divide among them in `container`, for execution.
    fn pool_bytes(&self, container: &Container, fraction: f64) -> f64 {
        if self.executes_off_heap() && container.off_heap_mib > 0 {
            return container.off_heap_mib as f64 * MIB as f64;
        }
        let pool = (container.heap_mib as f64 - RESERVED_HEAP_MIB).max(0.0) * fraction * MIB as f64;
        let cached = self.run.executors.iter().filter_map(|one| one.memory.storage_bytes).max();
        // By default, execution evicts cached blocks down to half of the pool.
        pool - (cached.unwrap_or(0) as f64).min(pool / 2.0)
    }

    pub fn measured(&self, prices: Option<Prices>) -> Option<Outcome> {
        self.outcome(&self.allocation, self.replay().measured(), prices)
    }

    pub fn outcome(
        &self,
        allocation: &Allocation,
        timing: Timing,
        prices: Option<Prices>,
    ) -> Option<Outcome> {
        let application = &self.run.application;
        let seconds = (application.end_ms? - application.start_ms?).max(0) as f64 / 1000.0;
        let active_change = timing.active_seconds - self.run.active_ms as f64 / 1000.0;
        // A stream runs for as long as it is left to: slower batches first use up the pauses.
        let longer = match application.streaming {
            true => (timing.active_seconds - seconds).max(0.0),
            false => active_change,
        };
        let felt_share = if active_change == 0.0 { 1.0 } else { longer / active_change };
        let executors = timing.executor_seconds / seconds.max(1e-9);
        let application_seconds = (seconds + longer + timing.added_start_seconds).max(0.0);
        let (mut core_hours, mut gib_hours) = (0.0, 0.0);
        for container in &allocation.containers {
            let held_seconds = match container.resource_profile_id {
                Some(0) => {
                    timing.executor_seconds
                        + timing.added_executor_seconds * felt_share
                        + timing.added_start_seconds * executors
                }
                Some(id) => Held::profile_seconds(self.run, id),
                None if container.placed => application_seconds,
                None => 0.0,
            };
            let hours = held_seconds.max(0.0) / 3600.0;
            let granted_cores = f64::from(container.granted_vcores.unwrap_or(0));
            core_hours += hours * container.requested_cores().max(granted_cores);
            gib_hours += hours * container.reserved_mib() as f64 / 1024.0;
        }
        let rates = prices.unwrap_or(Prices::IN_CORE_HOURS);
        let cost = core_hours * rates.core_hour + gib_hours * rates.gib_hour;
        Some(Outcome {
            active_seconds: timing.active_seconds,
            application_seconds,
            core_hours,
            gib_hours,
            cost,
            money: prices.map(|_| cost),
        })
    }
}

/// The cores that `container` can count on. Where nothing secures any, those that it asks for.
pub fn guarantee(container: &Container) -> f64 {
    let known = container.guaranteed_cores.or(container.enforced_cores);
    known.unwrap_or(container.requested_cores()).max(0.001)
}

pub fn slots(container: &Container) -> u32 {
    container.task_slots.unwrap_or(1).max(1)
}

pub fn release_of(run: &RunSummary) -> Option<Release> {
    release(run, &[])
}

fn release(run: &RunSummary, overrides: &Overrides) -> Option<Release> {
    let value = |key| settings::overridden(run, overrides, key);
    settings::is_true(value(settings::DYNAMIC)).then(|| Release {
        idle_seconds: (value(settings::IDLE_TIMEOUT).and_then(settings::seconds))
            .unwrap_or(settings::DEFAULT_IDLE_SECONDS),
        least: value(settings::MIN_EXECUTORS).and_then(|text| text.parse().ok()).unwrap_or(0),
    })
}
