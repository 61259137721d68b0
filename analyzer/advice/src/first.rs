//! CPU and overhead from the latest run.

use corefit_allocation::size::{cpu_quantity, spark_size};
use corefit_allocation::{Cluster, Job, Manager, allocate};
use corefit_run::summary::RunSummary;

use crate::*;

/// Takes the runs of one job, oldest first.
pub fn advise(runs: &[RunSummary], cluster: &Cluster, options: &Options) -> Result<Advice, Error> {
    let run = runs.last().ok_or(Error::NoRuns)?;
    let job = job_id(run);
    if let Some(other) = runs.iter().map(job_id).find(|other| *other != job && !options.same_job) {
        return Err(Error::DifferentJobs(other.into(), job.into()));
    }
    let allocation = allocate(&Job::from_run(run), cluster, &[])?;
    let executor = allocation.default_executor();
    let active_seconds = run.active_ms as f64 / 1000.0;
    let held: f64 = run.capacity.iter().map(|s| s.executors_held * s.length_ms as f64 / 1e3).sum();
    let span = run.application.end_ms.zip(run.application.start_ms);
    let bins = || run.agent.iter().flat_map(|agent| &agent.stages).flat_map(|stage| &stage.windows);
    let stretch = |cores: f64| {
        let time = |cores: f64| -> f64 {
            bins().map(|bin| (bin.windows as f64 * 1e5).max(bin.cpu_us as f64 / cores)).sum()
        };
        if bins().next().is_some() { time(cores) / time(f64::INFINITY) } else { 1.0 }
    };
    let outcome = |cores: f64, stretch: f64, mib: u64| {
        let hours = held * stretch / 3600.0;
        let (core_hours, gib_hours) = (hours * cores, hours * mib as f64 / 1024.0);
        let prices = options.prices.unwrap_or(Prices::IN_CORE_HOURS);
        let cost = core_hours * prices.core_hour + gib_hours * prices.gib_hour;
        Outcome {
            active_seconds: active_seconds * stretch,
            application_seconds: span.map_or(0.0, |(end, start)| (end - start) as f64 / 1000.0),
            core_hours,
            gib_hours,
            cost,
            money: options.prices.map(|_| cost),
        }
    };
    let now = executor.requested_cores();
    let (mut cores, mut mib) = (now, executor.total_mib());
    let mut recommendations = Vec::new();
    let mut add = |key: &str, current: String, value: String, reason: &str, cut: bool, topic| {
        let sure = if cut && runs.len() < 3 { Confidence::Low } else { Confidence::Medium };
        recommendations.extend((current != value).then(|| Recommendation {
            key: key.to_owned(),
            current: Some(current),
            value,
            reason: reason.to_owned(),
            confidence: sure,
            cut,
            speed_up: !cut && topic == Topic::ExecutorCpu,
            topic,
            hypothetical: executor.hypothetical && topic == Topic::ExecutorMemory,
        }));
    };
    let mut needs = Needs::default();
    let mut curve = Vec::new();
    if let Some(agent) = &run.agent {
        let mut steps = (1..2000).map(|step| f64::from(step) * 0.05);
        let need = steps.find(|cores| stretch(*cores) <= 1.0 + options.max_slowdown).unwrap_or(now);
        needs.executor_cores = Some(need);
        let reason = format!("An executor needs {need:.2} cores to keep its speed.");
        let slots = executor.task_slots.unwrap_or(1).max(1);
        let topic = Topic::ExecutorCpu;
        if allocation.manager == Manager::Kubernetes {
            cores = need;
            let [from, to] = [now, need].map(|cores| cpu_quantity((cores * 1000.0).round() as u64));
            add("spark.kubernetes.executor.request.cores", from, to, &reason, need < now, topic);
        } else {
            let cpus = (need / f64::from(slots)).ceil();
            cores = cpus * f64::from(slots);
            let from = executor.task_cpus.unwrap_or(1.0).to_string();
            add("spark.task.cpus", from, cpus.to_string(), &reason, cores < now, topic);
            let [from, to] = [now, cores].map(|cores| cores.to_string());
            add("spark.executor.cores", from, to, &reason, cores < now, topic);
        }
        if let Some(peaks) = agent.all_executors.memory {
            let peak = u64::from(peaks.charged_non_heap_mib)
                .saturating_sub(executor.off_heap_mib + executor.python_mib);
            let overhead = (peak * 13 / 10).next_multiple_of(16).max(16);
            (needs.overhead_peak_mib, needs.overhead_mib) = (Some(peak), Some(overhead));
            mib = mib - executor.overhead_mib + overhead;
            let reason = format!("Memory outside the heap peaked at {peak} MiB.");
            let [from, to] = [executor.overhead_mib, overhead].map(spark_size);
            let cut = overhead < executor.overhead_mib;
            add("spark.executor.memoryOverhead", from, to, &reason, cut, Topic::ExecutorMemory);
        }
        let mut points: Vec<f64> = (2..=16).map(|n| need * f64::from(n) / 8.0).collect();
        points.extend([now, cores]);
        points.sort_by(f64::total_cmp);
        points.dedup();
        curve.extend(points.into_iter().map(|at| {
            let Outcome { active_seconds, cost, .. } = outcome(at, stretch(at), mib);
            let (current, advised) = (at == now, at == cores);
            CurvePoint { executor_cores: at, active_seconds, cost, current, advised }
        }));
    }
    let current = outcome(now, stretch(now), executor.total_mib());
    let advised = outcome(cores, stretch(cores), mib);
    let point = |run: &RunSummary| TrendPoint {
        app_id: run.application.id.clone(),
        start_ms: run.application.start_ms,
        succeeded: run.application.complete && run.application.failed_jobs == 0,
        task_seconds: run.tasks.run_ms as f64 / 1000.0,
        ..TrendPoint::default()
    };
    Ok(Advice {
        job,
        manager: allocation.manager,
        current_run: runs.len() - 1,
        verdict: format!("Settings to change: {}.", recommendations.len()),
        recommendations,
        left_out: Vec::new(),
        options: Vec::new(),
        findings: Vec::new(),
        needs,
        measured: Some(outcome(now, 1.0, executor.total_mib())),
        current: Some(current),
        advised: Some(advised),
        change: Some(Change::between(&current, &advised)),
        reference_active_seconds: Some(active_seconds),
        curve,
        trend: runs.iter().map(point).collect(),
        warnings: Vec::new(),
    })
}
