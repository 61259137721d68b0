//! What the last pass worked out from the summaries, so that the next need not decode them all.
//!
//! It holds for one build of corefit with one set of flags, and can be deleted at any time.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use corefit_advice::Options;
use corefit_allocation::Cluster;
use corefit_fleet::{Fingerprint, JobAdvice, JobRuns, RunFacts, stored};

use super::cache::{Cache, write_whole};

type Content<Run, Advice> = (Fingerprint, Vec<Run>, Vec<(Fingerprint, Advice)>);

pub struct Memo {
    path: PathBuf,
    basis: Fingerprint,
    /// By the checksum of the stored summary.
    pub runs: HashMap<Fingerprint, RunFacts>,
    /// By [`Memo::key`].
    pub advice: HashMap<Fingerprint, JobAdvice>,
    held: Fingerprint,
}

impl Memo {
    pub fn load(cache: &Cache, scope: Fingerprint, cluster: &Cluster, options: &Options) -> Self {
        let path = cache.folder.join("derived").join(scope.to_string());
        let binary = std::env::current_exe().and_then(fs::metadata).ok();
        let build = binary.map(|binary| (binary.len(), binary.modified().ok()));
        let flags = format!("{cluster:?} {options:?}");
        let basis = Fingerprint::of(&(env!("CARGO_PKG_VERSION"), build, flags));
        let (_, runs, advice): Content<RunFacts, JobAdvice> = (fs::read(&path).ok())
            .and_then(|bytes| stored::unpack(&bytes).ok())
            .filter(|content: &Content<_, _>| content.0 == basis)
            .unwrap_or_default();
        Self {
            path,
            basis,
            held: keys(&runs, &advice),
            runs: runs.into_iter().map(|run| (run.summary, run)).collect(),
            advice: advice.into_iter().collect(),
        }
    }

    pub fn key(job: &JobRuns) -> Fingerprint {
        Fingerprint::of(&job.evidence())
    }

    pub fn save(&self, runs: &[RunFacts], jobs: &[(JobRuns, JobAdvice)]) {
        let advice: Vec<_> = jobs.iter().map(|(job, advice)| (Self::key(job), advice)).collect();
        if keys(runs, &advice) != self.held {
            let content: Content<_, _> = (self.basis, runs.iter().collect(), advice);
            // Without it, the next pass is only slower.
            let _ = write_whole(&self.path, &stored::pack(&content), false);
        }
    }
}

fn keys<Advice>(runs: &[RunFacts], advice: &[(Fingerprint, Advice)]) -> Fingerprint {
    let keys = runs.iter().map(|run| run.summary).chain(advice.iter().map(|(key, _)| *key));
    Fingerprint::of(&keys.collect::<Vec<_>>())
}
