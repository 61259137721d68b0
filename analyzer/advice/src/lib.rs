//! Predicts a job's time and cost under other settings, and chooses its settings. No I/O.
//!
//! Each run is `observed` and replayed by `predict`. The `rules` take the runs as one `history`
//! and add to a `draft`, which admits only what the manager accepts and the user allows.

mod advise;
mod draft;
mod findings;
mod history;
mod identity;
mod kills;
mod limits;
mod model;
mod observed;
mod offers;
mod options;
mod predict;
mod rules;
mod settings;
mod steal;
mod verdict;
mod whatif;
mod words;

pub use advise::advise;
pub use identity::{JobId, job_id};
pub use model::{
    Advice, Change, Confidence, CurvePoint, Finding, FindingKind, Needs, Offer, Outcome,
    Recommendation, SettingChange, Topic, TrendPoint,
};
pub use options::{Goal, Options, Prices};
pub use whatif::{Layout, Prediction, Question, predict};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("name at least one event log")]
    NoRuns,
    #[error(
        "the logs are of different jobs, {0} and {1}: give one job's logs, add --same-job if they \
         are one job, or use corefit fleet"
    )]
    DifferentJobs(Box<JobId>, Box<JobId>),
    #[error("the run has no finished task, so there is nothing to replay: give another log")]
    NoTasks,
    #[error("those settings cannot run: {0}")]
    Rejected(String),
    #[error(transparent)]
    Input(#[from] corefit_allocation::InputError),
}
