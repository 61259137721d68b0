//! A job's runs, taken together.

use corefit_allocation::Cluster;
use corefit_run::summary::RunSummary;

use crate::observed::Observed;
use crate::predict::Host;
use crate::{Confidence, Error, JobId, Options, job_id, steal};

/// A cut from fewer runs than this has low confidence.
pub const RUNS_FOR_A_CUT: usize = 3;

pub struct History<'a> {
    pub job: JobId,
    /// Oldest first.
    pub runs: Vec<Observed<'a>>,
    /// The place of the latest run that has settings. Ring files alone have none.
    pub current: usize,
    /// With what the latest run's cgroup gave away.
    pub cluster: Cluster,
    pub options: &'a Options,
}

impl<'a> History<'a> {
    pub fn new(
        runs: &'a [RunSummary],
        cluster: &Cluster,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let last = runs.len().checked_sub(1).ok_or(Error::NoRuns)?;
        let current = runs.iter().rposition(|run| !run.settings.is_empty()).unwrap_or(last);
        let job = job_id(&runs[current]);
        let named = runs.iter().filter(|run| run.application.name.is_some() && !options.same_job);
        if let Some(other) = named.map(job_id).find(|other| *other != job) {
            return Err(Error::DifferentJobs(other.into(), job.into()));
        }
        let cluster = cluster.with_measurements(&runs[current]);
        let mut runs: Vec<Observed> = runs
            .iter()
            .map(|run| Observed::new(run, &cluster, Host::QUIET))
            .collect::<Result<_, _>>()?;
        steal::compare_with_quiet_runs(&mut runs);
        Ok(Self { job, runs, current, cluster, options })
    }

    pub fn latest(&self) -> &Observed<'a> {
        &self.runs[self.current]
    }

    /// Newest first, those that can be replayed.
    pub fn with_tasks(&self) -> impl Iterator<Item = &Observed<'a>> + Clone {
        self.runs.iter().rev().filter(|run| run.ran_tasks())
    }

    /// The run that predictions are stated for: the latest of those that show the most.
    pub fn basis(&self) -> Option<&Observed<'a>> {
        self.with_tasks().min_by_key(|run| (run.usage().is_none(), run.doubt().is_some()))
    }

    /// The runs that went well.
    pub fn sound(&self) -> impl Iterator<Item = &Observed<'a>> + Clone {
        self.runs.iter().filter(|run| run.doubt().is_none())
    }

    pub fn may_cut(&self) -> bool {
        self.latest().doubt().is_none()
    }
}

/// `values` are one figure from each run that supports the cut.
pub fn cut_confidence(values: &[f64]) -> Confidence {
    let highest = values.iter().copied().fold(0.0, f64::max);
    let agree = values.iter().all(|value| *value >= 0.8 * highest);
    match values.len() {
        ..RUNS_FOR_A_CUT => Confidence::Low,
        _ if agree => Confidence::High,
        _ => Confidence::Medium,
    }
}

/// What is added to a memory peak: 30% after one run, 17% after three, and towards 10%.
pub fn margin(runs: usize) -> f64 {
    0.1 + 0.2 / runs.max(1) as f64
}
