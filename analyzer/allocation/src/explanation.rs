//! Everything that the model can say of one job on one cluster.

use corefit_run::summary::RunSummary;

use crate::yarn::{StrictMode, strict_mode};
use crate::yunikorn::{Assessment, assess};
use crate::{
    Allocation, Alternative, Cluster, InputError, Job, Measured, NodeFit, Note, Origin, Waiting,
    allocate, alternatives, node_fits, review, waiting,
};

#[derive(Debug, Clone)]
pub struct Explanation {
    pub allocation: Allocation,
    /// By Spark, the manager or YuniKorn.
    pub rejected: Option<String>,
    /// The model's and the review's, gravest first.
    pub notes: Vec<Note>,
    pub alternatives: Vec<Alternative>,
    pub node_fits: Vec<NodeFit>,
    pub strict_mode: Option<StrictMode>,
    pub yunikorn: Option<Assessment>,
    pub measured: Option<Measured>,
    pub waiting: Option<Waiting>,
}

/// `run` is the log that `job` came from, if any.
pub fn explain(
    job: &Job,
    cluster: &Cluster,
    run: Option<&RunSummary>,
) -> Result<Explanation, InputError> {
    let cluster = &run.map_or_else(|| cluster.clone(), |run| cluster.with_measurements(run));
    let mut allocation = allocate(job, cluster, &[])?;
    let alternatives = alternatives(job, cluster, &allocation);
    let measured = run.and_then(Measured::of);
    let slots = allocation.default_executor().task_slots.unwrap_or(1);
    let strict_mode =
        strict_mode(&allocation, measured.as_ref().and_then(|seen| seen.demand_cores(slots)));
    if let Some(measured) = &measured {
        // With anything given, the question is what would be, and not what was.
        if allocation.inputs.iter().all(|input| input.origin != Origin::Given) {
            measured.correct(&mut allocation);
        }
        allocation.inputs.extend(measured.inputs(slots));
    }
    let yunikorn = assess(job, cluster, &allocation)?;
    let mut notes = [allocation.notes.clone(), review(job, cluster, &allocation)].concat();
    notes.sort_by_key(|note| note.kind);
    Ok(Explanation {
        rejected: allocation.rejected.clone().or_else(|| yunikorn.as_ref()?.rejected.clone()),
        notes,
        alternatives,
        node_fits: node_fits(cluster, &allocation),
        strict_mode,
        measured,
        yunikorn,
        waiting: run.map(waiting),
        allocation,
    })
}
