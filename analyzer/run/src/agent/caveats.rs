//! What a reader must know before trusting the agent's figures.

use super::summary::{AgentSummary, CpuGap};
use crate::problems::counted;
use crate::summary::RunSummary;

pub fn without_records(run: &RunSummary) -> Vec<String> {
    let is_named = ["spark.plugins", "spark.extraListeners"].into_iter().any(|key| {
        run.settings.get(key).and_then(Option::as_deref).is_some_and(|it| it.contains("corefit."))
    });
    let warning = "the agent is named in the settings, but the log holds no record that can be \
                   used: check spark.corefit.enabled and spark.corefit.share, and look for \
                   \"corefit\" in the driver's log";
    is_named.then(|| warning.to_owned()).into_iter().collect()
}

pub fn of(agent: &AgentSummary, run: &RunSummary) -> Vec<String> {
    let usage = &agent.all_executors;
    let mut warnings = Vec::new();
    if usage.jvms == 0 && run.tasks.attempts > 0 {
        warnings.push(
            "the agent measured only the driver: executors need \
             spark.plugins=corefit.CorefitPlugin, on Linux"
                .to_owned(),
        );
    } else if agent.tasks_measured + run.tasks.failed + run.tasks.killed < run.tasks.attempts {
        warnings.push(format!(
            "the agent's figures cover {} of {}",
            agent.tasks_measured,
            counted(run.tasks.attempts, "task attempt")
        ));
    }
    if agent.records_lost > 0 {
        warnings.push(format!(
            "lost {}, so figures by task and stage are incomplete; CPU totals are not affected",
            counted(agent.records_lost, "agent record")
        ));
    }
    warnings.extend(usage.cpu_gap.map(|gap| {
        match gap {
            CpuGap::DiscardedExits => {
                "CPU is a lower bound: the kernel discards the totals of Python \
            workers that exit, and the executors had no cgroup of their own to show them. Leave \
            spark.python.worker.reuse on for an exact figure"
                    .to_owned()
            }
            CpuGap::ChildrenUnseen => {
                "CPU is a lower bound: /proc was unreadable, so child processes \
            were not measured. Mount /proc in the executors"
                    .to_owned()
            }
        }
    }));
    if usage.memory.is_some_and(|peaks| peaks.non_heap_is_upper_bound) {
        warnings.push(
            "non-heap memory is an upper bound: this JVM's heap could not be located, so heap \
             that is resident but unused counts as non-heap"
                .to_owned(),
        );
    }
    warnings
}
