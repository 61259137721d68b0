//! Phrases that the formats share.

use corefit_advice::{Offer, Recommendation};

use super::StageRow;
use super::headline::describe;
use crate::report::numbers::duration;
use crate::report::terminal::{inert, shorten};

/// Besides its confidence.
pub fn labels(one: &Recommendation) -> Vec<&'static str> {
    let labels =
        [one.speed_up.then_some("a speed-up"), one.hypothetical.then_some("for a container")];
    labels.into_iter().flatten().collect()
}

pub fn offer_reason(offer: &Offer) -> String {
    let change = offer.change.map(|change| format!(" Predicted: {}.", describe(&change)));
    offer.reason.clone() + &change.unwrap_or_default()
}

pub fn offer_in_full(offer: &Offer) -> String {
    let pairs = offer.settings.iter().map(|one| format!("{}={}", one.key, one.value));
    format!("{} ({}). {}", offer.title, pairs.collect::<Vec<_>>().join(", "), offer_reason(offer))
}

/// Id, tasks, task time, cores per task, threads per task and name.
pub fn stage_cells(row: &StageRow) -> [String; 6] {
    let at_least = if row.measured.is_none() { ">= " } else { "" };
    let threads = row.measured.and_then(|stage| stage.threads_per_task());
    [
        row.id.to_string(),
        row.tasks.to_string(),
        duration(row.task_seconds),
        row.cores_per_task.map_or("-".to_owned(), |cores| format!("{at_least}{cores:.2}")),
        threads.map_or("-".to_owned(), |threads| format!("{threads:.1}")),
        stage_name(row.name),
    ]
}

/// PySpark names a stage `collect at /long/path/job.py:12`, of which the end tells the most.
pub fn stage_name(name: &str) -> String {
    let without_folders = (name.split_once(" at /"))
        .and_then(|(call, path)| Some(format!("{call} at {}", path.rsplit('/').next()?)));
    shorten(&inert(without_folders.as_deref().unwrap_or(name)), 100)
}
