//! The run's settings. Logs hold secrets, so a value is kept only if it bears on sizing.

use std::collections::BTreeMap;

use crate::events::{Environment, Properties, Text};
use crate::summary::RunSummary;

const MAX_KEYS: usize = 10_000;
const REDACTED: &str = "*********(redacted)";

/// Without their `spark.`. One that ends in `*` is a prefix.
const SPARK_KEYS: &[&str] = &[
    "cleaner.periodicGC.interval",
    "comet.memory*",
    "corefit.*",
    "cores.max",
    "databricks.clusterUsageTags.clusterNodeType",
    "databricks.clusterUsageTags.sparkVersion",
    "decommission.enabled",
    "default.parallelism",
    "deploy.defaultCores",
    "dynamicAllocation.*",
    "emr.default.executor.*",
    "eventLog.excludedPatterns",
    "eventLog.logStageExecutorMetrics",
    "executor.heartbeatInterval",
    "executor.instances",
    "executor.metrics.pollingInterval",
    "executor.processTreeMetrics.enabled",
    "executor.pyspark.memory",
    "executorEnv.MALLOC_ARENA_MAX",
    "executorEnv.MKL_NUM_THREADS",
    "executorEnv.OMP_NUM_THREADS",
    "executorEnv.OPENBLAS_NUM_THREADS",
    "extraListeners",
    "gluten.memory.*",
    "kubernetes.allocation.*",
    "kubernetes.local.dirs.tmpfs",
    "kubernetes.memoryOverheadFactor",
    "kubernetes.namespace",
    "kubernetes.node.selector.*",
    "kubernetes.resource.type",
    "kubernetes.scheduler.*",
    "kubernetes.submitInDriver",
    "locality.wait*",
    "master",
    "memory.*",
    "plugins",
    "python.worker.memory",
    "python.worker.reuse",
    "rapids.memory.*",
    "scheduler.listenerbus.eventqueue.*",
    "scheduler.maxRegisteredResourcesWaitingTime",
    "scheduler.minRegisteredResourcesRatio",
    "scheduler.mode",
    "shuffle.memoryFraction",
    "shuffle.service.enabled",
    "speculation*",
    "sql.adaptive.coalescePartitions.enabled",
    "sql.adaptive.enabled",
    "sql.shuffle.partitions",
    "storage.decommission.*",
    "storage.memoryFraction",
    "streaming.dynamicAllocation.*",
    "submit.deployMode",
    "task.cpus",
    "task.maxFailures",
    "yarn.heterogeneousExecutors.enabled",
    "yarn.isPython",
    "yarn.maxAppAttempts",
    "yarn.priority",
    "yarn.queue",
    "yarn.unmanagedAM.enabled",
];

/// The containers and pods, each of which has the keys below.
const ROLES: &[&str] = &[
    "driver.",
    "executor.",
    "kubernetes.driver.",
    "kubernetes.executor.",
    "yarn.am.",
    "yarn.driver.",
    "yarn.executor.",
];

const ROLE_KEYS: &[&str] = &[
    "annotation.yunikorn.apache.org/*",
    "cores",
    "defaultJavaOptions",
    "extraJavaOptions",
    "label.queue",
    "label.yunikorn.apache.org/queue",
    "limit.*",
    "limitActiveProcessorCount.enabled",
    "maxResultSize",
    "memory*",
    "minMemoryOverhead",
    "node.selector.*",
    "nodeLabelExpression",
    "podTemplateContainerName",
    "podTemplateFile",
    "request.*",
    "scheduler.name",
];

const YARN_KEYS: &[&str] = &[
    "yarn.nodemanager.container-executor.class",
    "yarn.nodemanager.elastic-memory-control.enabled",
    "yarn.nodemanager.linux-container-executor.cgroups.*",
    "yarn.nodemanager.linux-container-executor.resources-handler.class",
    "yarn.nodemanager.pmem-*",
    "yarn.nodemanager.resource.*",
    "yarn.nodemanager.vmem-*",
    "yarn.resource-types*",
    "yarn.resourcemanager.scheduler.class",
    "yarn.resourcemanager.scheduler.monitor.enable",
    "yarn.scheduler.*",
];

fn is_among(key: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => key.starts_with(prefix),
        None => key == *pattern,
    })
}

fn bears_on_sizing(key: &str) -> bool {
    is_among(key, SPARK_KEYS)
        || ROLES
            .iter()
            .filter_map(|role| key.strip_prefix(role))
            .any(|key| is_among(key, ROLE_KEYS))
        || (key.contains(".resource.") && key.ends_with(".amount"))
        || key.strip_prefix("hadoop.").is_some_and(is_yarn_sizing)
}

fn is_yarn_sizing(key: &str) -> bool {
    // These name people, or the store in which the scheduler keeps its configuration.
    let private = ["acl", "mapping", "scheduler.configuration."];
    is_among(key, YARN_KEYS) && !private.iter().any(|word| key.contains(word))
}

/// A value at the greatest length may have been cut.
fn usable(value: Option<Text>) -> Option<String> {
    value.map(|text| text.0).filter(|text| !text.contains(REDACTED) && text.len() < Text::MAX_BYTES)
}

#[derive(Default)]
pub(super) struct Settings {
    spark: BTreeMap<String, Option<String>>,
    yarn: BTreeMap<String, String>,
    java_version: Option<String>,
    shows_python: bool,
    pub task_cpus: Option<f64>,
}

impl Settings {
    /// Databricks logs the environment again whenever a library is added.
    pub fn update(&mut self, mut environment: Environment) {
        self.shows_python |= shows_python(&environment);
        if let Some(version) = usable(environment.jvm.remove("Java Version").flatten()) {
            self.java_version = Some(super::shorten(&version));
        }
        for (key, value) in environment.spark {
            if let Some(name) = key.strip_prefix("spark.")
                && self.spark.len() < MAX_KEYS
            {
                let value = usable(value).filter(|_| bears_on_sizing(name));
                self.spark.insert(super::shorten(&key), value);
            }
        }
        for (key, value) in environment.hadoop {
            if let Some(value) = usable(value).filter(|_| is_yarn_sizing(&key))
                && self.yarn.len() < MAX_KEYS
            {
                self.yarn.insert(super::shorten(&key), value);
            }
        }
        let task_cpus = self.spark.get("spark.task.cpus").and_then(Option::as_deref);
        self.task_cpus = task_cpus.and_then(|cpus| cpus.trim().parse().ok());
    }

    pub fn finish(self, run: &mut RunSummary) {
        run.settings = self.spark;
        run.hadoop_settings = self.yarn;
        run.java_version = self.java_version;
        run.application.uses_python |= self.shows_python;
    }
}

fn shows_python(environment: &Environment) -> bool {
    fn get<'a>(properties: &'a Properties, key: &str) -> &'a str {
        properties.get(key).and_then(Option::as_deref).unwrap_or("")
    }
    let spark = |key| get(&environment.spark, key);
    let command = get(&environment.system, "sun.java.command");
    spark("spark.yarn.isPython") == "true"
        || spark("spark.kubernetes.resource.type") == "python"
        || !matches!(spark("spark.submit.pyFiles"), "" | REDACTED)
        // PySpark sets this itself, in Python's spelling.
        || spark("spark.rdd.compress") == "True"
        || command.split(' ').any(|word| word == "pyspark-shell")
}
