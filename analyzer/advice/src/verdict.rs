//! The advice in one sentence.

use crate::draft::Draft;
use crate::words::{cores, number};
use crate::{Recommendation, Topic};

pub fn verdict(draft: &Draft, has_offers: bool) -> String {
    let latest = draft.history.latest();
    let (imagined, real): (Vec<_>, Vec<_>) =
        draft.recommendations.iter().partition(|one| one.hypothetical);
    if !latest.kills.is_empty() {
        let raises =
            |all: &[&Recommendation]| all.iter().any(|it| it.topic == Topic::ExecutorMemory);
        let rest = match (raises(&real), raises(&imagined)) {
            (true, _) => ": raise it as below",
            (_, true) => {
                ": raise the overhead, and the limit that killed it, since this manager ignores the setting"
            }
            _ => ", and no setting may raise it",
        };
        return format!("The job ran out of memory{rest}.");
    }
    let is_told = |one: &&Recommendation| {
        real.iter().any(|it| (resource(it), it.cut) == (resource(one), one.cut))
    };
    let imagined: Vec<_> = imagined.into_iter().filter(|one| !is_told(one)).collect();
    match (faults(&real), faults(&imagined), draft.needs.executor_cores) {
        (Some(here), Some(there), _) => {
            format!("The job has {here}; in a container it would also have {there}.")
        }
        (Some(faults), ..) => format!("The job has {faults}."),
        (_, Some(faults), _) => {
            format!("Nothing needs to change here. In a container the job would have {faults}.")
        }
        _ if !draft.left_out.is_empty() => {
            "Only cuts of low confidence are left to make.".to_owned()
        }
        _ if latest.doubt().is_some() || latest.usage().is_none() => {
            let rest = if has_offers { ", but see the options" } else { "" };
            format!("This evidence supports no change of settings{rest}.")
        }
        (.., Some(need)) if need > draft.guarantee() * 1.05 => format!(
            "No setting changes, though an executor could use {} and is guaranteed {}.",
            cores(need),
            number(draft.guarantee())
        ),
        _ => "The settings are already right.".to_owned(),
    }
}

/// `too little CPU, and too much heap and overhead`.
fn faults(recommendations: &[&Recommendation]) -> Option<String> {
    let side = |cut: bool, lead: &str| {
        let moved = recommendations
            .iter()
            .filter(|one| one.cut == cut && one.current.as_ref() != Some(&one.value));
        let mut names: Vec<&str> = moved.filter_map(|one| resource(one)).collect();
        names.dedup();
        let last = names.pop()?;
        let and = if names.is_empty() { "" } else { " and " };
        Some(format!("{lead} {}{and}{last}", names.join(", ")))
    };
    let sides: Vec<String> =
        [side(false, "too little"), side(true, "too much")].into_iter().flatten().collect();
    (!sides.is_empty()).then(|| sides.join(", and "))
}

fn resource(one: &Recommendation) -> Option<&'static str> {
    let is_overhead = one.key.ends_with("Overhead");
    Some(match one.topic {
        _ if one.key.ends_with("JavaOptions") => return None,
        Topic::ExecutorCpu => "CPU",
        Topic::ExecutorMemory if is_overhead => "overhead",
        Topic::ExecutorMemory if one.key.contains("pyspark") => "Python memory",
        Topic::ExecutorMemory => "heap",
        Topic::ExecutorCount => "idle capacity",
        Topic::DriverCpu => "driver CPU",
        Topic::DriverMemory if is_overhead => "driver overhead",
        Topic::DriverMemory => "driver heap",
    })
}
