//! Which memory ran out in a run.

use corefit_allocation::{Allocation, Container};
use corefit_run::agent::summary::Jvm;
use corefit_run::summary::{Executor, ExhaustedMemory, LossCause, RunSummary};

const EXIT_SIGKILL: i32 = 137;
/// The last sample comes before the kill, so it need only be near the limit.
const NEAR_LIMIT_SHARE: f64 = 0.75;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kill {
    pub memory: ExhaustedMemory,
    pub profile_id: u32,
    /// Executors, or for the heap without a lost executor, tasks.
    pub count: u64,
    /// The log says only SIGKILL, and the agent saw memory near the limit.
    pub is_inferred: bool,
}

/// At most one for each kind of memory and profile.
pub fn of(run: &RunSummary, allocation: &Allocation) -> Vec<Kill> {
    let mut kills: Vec<Kill> = Vec::new();
    let mut add = |kill: Kill, is_more: bool| {
        let same = |it: &&mut Kill| (it.memory, it.profile_id) == (kill.memory, kill.profile_id);
        match kills.iter_mut().find(same) {
            Some(known) if is_more => {
                known.count += kill.count;
                known.is_inferred &= kill.is_inferred;
            }
            Some(_) => {}
            None => kills.push(kill),
        }
    };
    for executor in &run.executors {
        let profile_id = executor.profile_id;
        let (memory, is_inferred) = match executor.loss.as_ref().map(|loss| loss.cause) {
            Some(LossCause::Memory(memory)) => (memory, false),
            _ if is_bare_sigkill(executor) && was_near_limit(run, executor, allocation) => {
                (ExhaustedMemory::Container, true)
            }
            _ => continue,
        };
        add(Kill { memory, profile_id, count: 1, is_inferred }, true);
    }
    // Under cgroup v1 the kernel may kill a Python worker and leave its executor.
    for (&profile_id, usage) in run.agent.iter().flat_map(|agent| &agent.profiles) {
        if let Some(count) = usage.oom_kills.filter(|count| *count > 0) {
            let memory = ExhaustedMemory::Container;
            add(Kill { memory, profile_id, count, is_inferred: false }, false);
        }
    }
    for stage in run.stages.iter().filter(|stage| stage.tasks.heap_exhausted > 0) {
        let (memory, count) = (ExhaustedMemory::Heap, run.tasks.heap_exhausted);
        add(Kill { memory, profile_id: stage.profile_id, count, is_inferred: false }, false);
    }
    kills
}

pub fn is_bare_sigkill(executor: &Executor) -> bool {
    let loss = executor.loss.as_ref();
    loss.is_some_and(|loss| {
        loss.cause == LossCause::Unknown && loss.exit_code == Some(EXIT_SIGKILL)
    })
}

/// What the container leaves for all that is not heap.
pub fn room_mib(container: &Container) -> u64 {
    container.granted_mib.max(container.total_mib()).saturating_sub(container.heap_mib)
}

fn was_near_limit(run: &RunSummary, executor: &Executor, allocation: &Allocation) -> bool {
    let is_it = |jvm: &&Jvm| jvm.executor_id.as_ref() == Some(&executor.id);
    let jvm = run.agent.as_ref().and_then(|agent| agent.executors.iter().find(is_it));
    let (Some(peaks), Some(container)) =
        (jvm.and_then(|jvm| jvm.usage.memory), allocation.executor(executor.profile_id))
    else {
        return false;
    };
    let used_mib = peaks.summed_rss_off_heap_mib.max(peaks.charged_non_heap_mib);
    // YARN's rounding may be only assumed, so the request is the surer limit.
    let asked_mib = container.total_mib().saturating_sub(container.heap_mib);
    f64::from(used_mib) >= NEAR_LIMIT_SHARE * asked_mib as f64
}
