//! Runs made up from a description, whose true needs are therefore known.

use corefit_advice::{Advice, FindingKind, Options, advise};
use corefit_allocation::size::{self, MIB};
use corefit_allocation::{Allocation, Cluster, Job, allocate};
use corefit_record::{CpuByKind, CpuKind, Limits, NonHeap, Quota, Throttling};
use corefit_run::agent::summary::{AgentSummary, Jvm, MemoryPeaks, StageUsage, Usage, WindowBin};
use corefit_run::summary::{
    Application, CapacitySpan, ColdTasks, DurationBin, Executor, ExhaustedMemory, Loss, LossCause,
    RunSummary, Stage, TaskTotals,
};

pub const KUBERNETES: &str = "k8s://https://api";
pub const REQUEST: &str = "spark.kubernetes.executor.request.cores";
pub const LIMIT: &str = "spark.kubernetes.executor.limit.cores";
pub const HEAP: &str = "spark.executor.memory";
pub const OVERHEAD: &str = "spark.executor.memoryOverhead";
const START_MS: i64 = 1_700_000_000_000;

/// One stage of equal tasks in whole waves, and then a pause.
#[derive(Debug, Clone)]
pub struct Sketch {
    pub version: &'static str,
    pub settings: Vec<(String, String)>,
    pub waves: u64,
    pub task_ms: u64,
    pub idle_ms: u64,
    pub cores_per_task: f64,
    /// Tasks stretch to fit it.
    pub quota_cores: Option<f64>,
    /// The seconds that the host withholds for each one of CPU.
    pub steal: Option<f64>,
    /// The share of that which delays tasks.
    pub felt_steal: f64,
    pub non_heap_mib: u32,
    pub live_heap_mib: u32,
    pub has_agent: bool,
    pub kill: Option<ExhaustedMemory>,
}

impl Sketch {
    /// Four executors of four slots, whose settings are right.
    pub fn on(master: &str) -> Self {
        let sketch = Self {
            version: "3.5.1",
            settings: Vec::new(),
            waves: 10,
            task_ms: 60_000,
            idle_ms: 0,
            cores_per_task: 1.0,
            quota_cores: None,
            steal: None,
            felt_steal: 1.0,
            non_heap_mib: 800,
            live_heap_mib: 2000,
            has_agent: true,
            kill: None,
        };
        let count = if master.starts_with("spark:") {
            ("spark.cores.max", "16")
        } else {
            ("spark.executor.instances", "4")
        };
        sketch.with(&[
            ("spark.master", master),
            count,
            ("spark.executor.cores", "4"),
            (HEAP, "4g"),
            (OVERHEAD, "1g"),
        ])
    }

    pub fn with(mut self, settings: &[(&str, &str)]) -> Self {
        self.settings
            .extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.settings.retain(|(name, _)| name != key);
        self
    }

    pub fn taking(mut self, advice: &Advice) -> Self {
        self.settings.extend(advice.settings());
        self
    }

    pub fn runs(&self, count: usize) -> Vec<RunSummary> {
        vec![self.run(); count]
    }

    pub fn advice(&self) -> Advice {
        advice(&self.runs(3))
    }

    pub fn run(&self) -> RunSummary {
        let mut run = RunSummary::default();
        run.settings
            .extend(self.settings.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
        run.application = Application {
            name: Some("nightly".to_owned()),
            spark_version: Some(self.version.to_owned()),
            start_ms: Some(START_MS),
            complete: true,
            jobs: 1,
            ..Application::default()
        };
        let container = allocation(&run, &[]).default_executor().clone();
        let (executors, slots) =
            (container.count.unwrap().max(1), u64::from(container.task_slots.unwrap()));
        let demand = self.cores_per_task * slots as f64;
        let stretch = self.quota_cores.map_or(1.0, |quota| demand / quota).max(self.host_stretch());
        let task_ms = (self.task_ms as f64 * stretch / 100.0).round() as u64 * 100;
        let (at_once, tasks) = (executors * slots, executors * slots * self.waves);
        run.active_ms = task_ms * self.waves;
        run.application.end_ms = Some(START_MS + (run.active_ms + self.idle_ms) as i64);
        let free_us = (tasks * self.task_ms * 1000) as f64;
        run.tasks = TaskTotals {
            attempts: tasks,
            run_ms: tasks * task_ms,
            slot_ms: tasks * task_ms,
            cpu_ns: Some((free_us * self.cores_per_task.min(1.0) * 1000.0) as u64),
            run_ms_with_cpu: tasks * task_ms,
            ..TaskTotals::default()
        };
        run.stages = vec![Stage {
            submitted_ms: Some(START_MS),
            first_launch_ms: Some(START_MS),
            last_finish_ms: Some(START_MS + run.active_ms as i64),
            planned_tasks: Some(tasks as u32),
            tasks: run.tasks.clone(),
            median_task_ms: Some(task_ms),
            longest_task_ms: Some(task_ms),
            task_durations: vec![DurationBin { tasks, mean_ms: task_ms as f64 }],
            cold_tasks: ColdTasks {
                count: at_once,
                slot_ms: at_once * task_ms,
                longest_ms: task_ms,
            },
            ..Stage::default()
        }];
        let span = |start_ms: u64| CapacitySpan {
            start_ms: START_MS + start_ms as i64,
            length_ms: 10_000,
            executors_held: executors as f64,
            running_tasks: if start_ms < run.active_ms { at_once as f64 } else { 0.0 },
            pending_tasks: 0.0,
        };
        run.capacity = (0..run.active_ms + self.idle_ms).step_by(10_000).map(span).collect();
        let executor = |id: u64| Executor {
            id: id.to_string(),
            cores: Some(container.cores),
            added_ms: Some(START_MS),
            loss: (self.kill.filter(|_| id == 0)).map(|memory| Loss {
                cause: LossCause::Memory(memory),
                exit_code: None,
                reason: String::new(),
            }),
            ..Executor::default()
        };
        run.executors = (0..executors).map(executor).collect();
        run.executors_added = executors;
        run.agent = self.has_agent.then(|| self.agent(&run, free_us));
        run
    }

    fn host_stretch(&self) -> f64 {
        1.0 + self.steal.unwrap_or(0.0) * self.felt_steal * self.cores_per_task.min(1.0)
    }

    fn agent(&self, run: &RunSummary, free_us: f64) -> AgentSummary {
        let (task_us, cpu_us) = (run.tasks.run_ms * 1000, (free_us * self.cores_per_task) as u64);
        let lost_us = task_us.saturating_sub((free_us * self.host_stretch()) as u64);
        let wait_us = (lost_us as f64 * self.cores_per_task.max(1.0)) as u64;
        let windows = run.active_ms / 100 * run.executors_added;
        let stolen_us = self.steal.map(|steal| (steal * cpu_us as f64) as u64);
        let stage = StageUsage {
            tasks: run.tasks.attempts,
            task_us,
            cpu_us: CpuByKind::from_fn(
                |kind| if kind == CpuKind::TaskThreads { cpu_us } else { 0 },
            ),
            core_wait_us: Some(wait_us),
            throttled_us: self.quota_cores.map(|_| wait_us),
            windows: vec![WindowBin { windows, task_ms: run.tasks.run_ms, cpu_us, stolen_us }],
            ..StageUsage::default()
        };
        let throttled_periods = if lost_us > 0 { windows } else { 0 };
        let usage = Usage {
            jvms: run.executors_added,
            stolen_us,
            core_wait_ms: Some(wait_us / 1000),
            throttling: (self.quota_cores).map(|_| Throttling {
                periods: windows,
                throttled_periods,
                throttled_ms: wait_us / 1000,
            }),
            memory: Some(MemoryPeaks {
                non_heap: NonHeap { jvm_native_mib: self.non_heap_mib, ..NonHeap::default() },
                charged_non_heap_mib: self.non_heap_mib,
                summed_rss_off_heap_mib: self.non_heap_mib,
                heap_after_gc_mib: Some(self.live_heap_mib),
                ..MemoryPeaks::default()
            }),
            ..Usage::default()
        };
        let quota = self
            .quota_cores
            .map(|cores| Quota { quota_us: (cores * 1e5) as u64, period_us: 100_000 });
        let jvm = Jvm {
            executor_id: Some("0".to_owned()),
            limits: Some(Limits { quota, ..Limits::default() }),
            usage: usage.clone(),
            ..Jvm::default()
        };
        AgentSummary {
            tasks_measured: run.tasks.attempts,
            profiles: [(0, usage.clone())].into(),
            all_executors: usage,
            executors: vec![jvm],
            stages: vec![stage],
            ..AgentSummary::default()
        }
    }
}

pub fn advice(runs: &[RunSummary]) -> Advice {
    advise(runs, &Cluster::default(), &Options::default()).unwrap()
}

pub fn allocation(run: &RunSummary, settings: &[(String, String)]) -> Allocation {
    allocate(&Job::from_run(run), &Cluster::default(), settings).unwrap()
}

pub fn value<'a>(advice: &'a Advice, key: &str) -> Option<&'a str> {
    advice.recommendations.iter().find(|one| one.key == key).map(|one| one.value.as_str())
}

pub fn mib(advice: &Advice, key: &str) -> Option<u64> {
    value(advice, key).map(|text| size::spark_bytes(text, MIB, false).unwrap() / MIB)
}

pub fn finding(advice: &Advice, kind: FindingKind) -> Option<&str> {
    advice.findings.iter().find(|one| one.kind == kind).map(|one| one.text.as_str())
}

pub fn usage(run: &mut RunSummary) -> &mut Usage {
    run.agent.as_mut().unwrap().profiles.get_mut(&0).unwrap()
}

pub fn cluster(settings: &[(&str, &str)]) -> Cluster {
    let mut cluster = Cluster::default();
    settings.iter().for_each(|(key, value)| cluster.settings.give(key, value, "test"));
    cluster
}
