//! How often a job's runs were harmed.

use serde::Serialize;

use crate::{RunFacts, rounded};

#[derive(Debug, Clone, Serialize)]
pub struct Risk {
    /// Runs with any of the harms below.
    pub runs: usize,
    /// An executor ran out of memory, or was sent SIGKILL for no stated cause.
    pub killed_runs: usize,
    /// Or evicted.
    pub preempted_runs: usize,
    /// By a quota or a crowded node. `None` if no run had the agent.
    pub throttled_runs: Option<usize>,
    pub waiting_runs: usize,
    pub waiting_lost_seconds: f64,
    /// How many runs have passed unharmed since.
    pub runs_since: Option<usize>,
}

impl Risk {
    /// Takes the runs oldest first.
    pub(crate) fn of(runs: &[&RunFacts]) -> Self {
        let count = |is: fn(&RunFacts) -> bool| runs.iter().filter(|run| is(run)).count();
        let shortages = runs.iter().filter_map(|run| run.shortage.as_ref());
        Self {
            runs: count(was_harmed),
            killed_runs: count(|run| run.killed),
            preempted_runs: count(|run| run.preempted),
            throttled_runs: (count(RunFacts::had_agent) > 0)
                .then(|| count(|run| run.throttled == Some(true))),
            waiting_runs: count(|run| run.shortage.is_some()),
            waiting_lost_seconds: rounded(shortages.map(|it| it.lost_seconds).sum()),
            runs_since: runs.iter().rev().position(|run| was_harmed(run)),
        }
    }

    /// A kill can fail a job, while the rest only slow it.
    pub(crate) fn gravity(&self) -> impl Ord + use<> {
        (self.killed_runs, self.runs, self.waiting_lost_seconds as u64)
    }
}

fn was_harmed(run: &RunFacts) -> bool {
    run.killed || run.preempted || run.throttled == Some(true) || run.shortage.is_some()
}
