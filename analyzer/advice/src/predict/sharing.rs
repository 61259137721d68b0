//! What it costs when more tasks at once share one executor's memory: spills and collections.

use corefit_run::summary::Stage;

/// The memory of an executor with more slots than the run's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SharedMemory {
    /// Its heap ÷ the run's.
    pub heap_factor: f64,
    /// What running tasks divide equally for their sorts, joins and aggregations.
    pub pool_bytes: f64,
    pub pool_bytes_before: f64,
}

/// What a phase's tasks asked of memory in the run.
#[derive(Debug, Default)]
pub struct MemoryUse {
    run_ms: f64,
    paused_ms: f64,
    /// A stage that spilled already pays for its second pass.
    unspilled: Vec<Holder>,
}

#[derive(Debug)]
struct Holder {
    stage_id: u32,
    run_ms: f64,
    task_bytes: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Spill {
    pub stage_id: u32,
    /// The task time that it adds.
    pub task_ms: f64,
}

#[derive(Debug)]
pub struct Toll {
    /// These two are shares of the tasks' time in the run.
    repeated_share: f64,
    paused_share: f64,
    gc_factor: f64,
    pub worst_spill: Option<Spill>,
}

impl MemoryUse {
    pub fn of<'a>(stages: impl Iterator<Item = &'a Stage>) -> Self {
        let mut all = Self::default();
        for Stage { id, tasks, .. } in stages {
            let run_ms = tasks.run_ms as f64;
            all.run_ms += run_ms;
            all.paused_ms += run_ms.min(tasks.gc_ms as f64);
            if let (Some(bytes @ 1..), 0) = (tasks.mean_execution_bytes, tasks.disk_spill_bytes) {
                all.unspilled.push(Holder { stage_id: *id, run_ms, task_bytes: bytes as f64 });
            }
        }
        all
    }

    /// For `before` tasks at once on an executor, which become `after`.
    pub fn toll(&self, memory: SharedMemory, [before, after]: [f64; 2]) -> Option<Toll> {
        // The share of a task's data that no longer fits is taken to be worked through twice.
        let spill = |holder: &Holder| {
            // Spark adds up peaks that need not coincide, and what fitted was at most a share.
            let held_bytes = holder.task_bytes.min(memory.pool_bytes_before / before);
            let unfit_bytes = held_bytes - memory.pool_bytes / after;
            let task_ms = holder.run_ms * unfit_bytes / held_bytes;
            (unfit_bytes > 0.0).then_some(Spill { stage_id: holder.stage_id, task_ms })
        };
        let spills = || self.unspilled.iter().filter_map(spill);
        (after > before && self.run_ms > 0.0).then(|| Toll {
            repeated_share: spills().map(|spill| spill.task_ms).sum::<f64>() / self.run_ms,
            paused_share: self.paused_ms / self.run_ms,
            // Each collection copies every running task's young data, which grows with slots ÷ heap.
            // Lasting data is promoted once, whatever the slots. A log does not tell the two apart,
            // so this is their geometric mean.
            gc_factor: (after / before / memory.heap_factor.max(1e-3)).max(1.0).sqrt(),
            worst_spill: spills().max_by(|a, b| a.task_ms.total_cmp(&b.task_ms)),
        })
    }
}

impl Toll {
    /// A pause stops all of an executor's slots, so only `spread` times the executors divide it.
    pub fn time_factor(&self, scheduled: f64, spread: f64) -> f64 {
        let paused = (self.gc_factor / spread).max(scheduled);
        scheduled * (1.0 - self.paused_share + self.repeated_share) + paused * self.paused_share
    }

    /// What it adds to the tasks' own CPU and to the collector's.
    pub fn cpu_seconds(&self, own_seconds: f64, gc_seconds: f64) -> f64 {
        own_seconds * self.repeated_share + gc_seconds * (self.gc_factor - 1.0)
    }
}
