//! Holds still what the advice would change by the way: the runs were measured with it as it was.

use corefit_allocation::{Manager, Role};

use crate::draft::{Draft, Step, container_of};
use crate::settings::{self, OMP_THREADS};
use crate::words::counted;
use crate::{Recommendation, Topic};

pub fn advise(draft: &mut Draft) {
    if draft.allocation.manager != Manager::Local {
        openmp(draft);
        jvm(draft, Role::Executor, "executor", [Topic::ExecutorCpu, Topic::ExecutorMemory]);
        jvm(draft, Role::Driver, "driver", [Topic::DriverCpu, Topic::DriverMemory]);
    }
}

/// A pin is as sure as the change that calls for it.
fn step_of(draft: &Draft, topics: &[Topic]) -> Option<Step> {
    let of_topic = |topic: &Topic| draft.recommendations.iter().find(|one| one.topic == *topic);
    let &Recommendation { topic, confidence, cut, .. } = topics.iter().find_map(of_topic)?;
    Some(Step { topic, confidence, cut })
}

fn openmp(draft: &mut Draft) {
    let latest = draft.history.latest();
    let (Some(before), Some(after)) =
        (latest.executor().omp_num_threads, draft.executor().omp_num_threads)
    else {
        return;
    };
    // Only a standalone worker hands the variable to the JVM too.
    let is_felt =
        latest.run.application.uses_python || draft.allocation.manager == Manager::Standalone;
    if let Some(step) = step_of(draft, &[Topic::ExecutorCpu]).filter(|_| is_felt && before != after)
    {
        let reason = format!(
            "The job was measured with {}. The new cores would make it {after}.",
            counted(before, "OpenMP thread")
        );
        draft.take_or_warn(vec![step.set(OMP_THREADS, None, before, reason)]);
    }
}

fn jvm(draft: &mut Draft, role: Role, name: &str, topics: [Topic; 2]) {
    let latest = draft.history.latest();
    let [before, after] =
        [&latest.allocation, &draft.allocation].map(|it| &container_of(it, role).jvm);
    let (mut options, mut effects) = (Vec::new(), Vec::new());
    if let Some(count) = before.processors.filter(|_| before.processors != after.processors) {
        options.push(format!("-XX:ActiveProcessorCount={count}"));
        effects.push(counted(count, "processor"));
    }
    if before.collector != after.collector {
        options.push(before.collector.option());
        effects.push(format!("the {} collector", before.collector.name()));
    }
    let causes = if before.processors == after.processors { &topics[1..] } else { &topics[..] };
    let Some(step) = step_of(draft, causes).filter(|_| !options.is_empty()) else { return };
    let effects = effects.join(" and ");
    // The shorter list takes the pins: options may hold secrets, and withheld ones cannot be kept.
    let has_default_list = draft.allocation.spark_version.at_least(3, 0);
    let keys = ["extra", "default"].map(|kind| format!("spark.{name}.{kind}JavaOptions"));
    let is_free = |key: &&String| {
        !draft.limits.is_locked(key) && !matches!(latest.run.settings.get(*key), Some(None))
    };
    let length = |key: &&String| settings::value(latest.run, key).map_or(0, str::len);
    let lists = keys[..1 + usize::from(has_default_list)].iter();
    let Some(key) = lists.filter(is_free).min_by_key(length) else {
        return draft.warnings.push(format!(
            "Add {} to the {name}'s Java options, which are locked or withheld from the log: the \
             job was measured with {effects}.",
            options.join(" ")
        ));
    };
    let current = settings::value(latest.run, key).filter(|text| !text.is_empty());
    let value: Vec<&str> = current.into_iter().chain(options.iter().map(String::as_str)).collect();
    let reason = format!("The job was measured with {effects}, which the new size would change.");
    draft.take_or_warn(vec![step.set(key, current.map(str::to_owned), value.join(" "), reason)]);
}
