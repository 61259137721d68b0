//! Predicts a job's time and cost under other settings, and chooses its settings. No I/O.

mod first;
mod identity;
mod model;
mod options;

pub use first::advise;
pub use identity::{JobId, job_id};
pub use model::{
    Advice, Change, Confidence, CurvePoint, Finding, FindingKind, Needs, Offer, Outcome,
    Recommendation, SettingChange, Topic, TrendPoint,
};
pub use options::{Goal, Options, Prices};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("name at least one event log")]
    NoRuns,
    #[error(
        "the logs are of different jobs, {0} and {1}: give one job's logs, add --same-job if they \
         are one job, or use corefit fleet"
    )]
    DifferentJobs(Box<JobId>, Box<JobId>),
    #[error(transparent)]
    Input(#[from] corefit_allocation::InputError),
}
