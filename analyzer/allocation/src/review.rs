//! Names the settings that are mistyped, deprecated or without effect.

use crate::{
    Allocation, Cluster, DeployMode, Job, Manager, Note, NoteKind, Origin, SparkVersion, yarn,
};

/// Where a key has any effect.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Anywhere,
    Containers,
    Yarn,
    YarnClient,
    Kubernetes,
    Standalone,
}

/// The keys that size a job, with the version that brought each. `*` is driver or executor.
const KEYS: [(&str, (u32, u32), Scope); 38] = [
    ("spark.master", (2, 0), Scope::Anywhere),
    ("spark.submit.deployMode", (2, 0), Scope::Anywhere),
    ("spark.*.memory", (2, 0), Scope::Anywhere),
    ("spark.*.cores", (2, 0), Scope::Anywhere),
    ("spark.*.extraJavaOptions", (2, 0), Scope::Anywhere),
    ("spark.*.memoryOverhead", (2, 0), Scope::Containers),
    ("spark.*.memoryOverheadFactor", (3, 3), Scope::Containers),
    ("spark.*.minMemoryOverhead", (4, 0), Scope::Containers),
    ("spark.*.limitActiveProcessorCount.enabled", (4, 2), Scope::Yarn),
    ("spark.executor.instances", (2, 0), Scope::Anywhere),
    ("spark.executor.pyspark.memory", (2, 4), Scope::Anywhere),
    ("spark.executorEnv.OMP_NUM_THREADS", (2, 0), Scope::Anywhere),
    ("spark.task.cpus", (2, 0), Scope::Anywhere),
    ("spark.cores.max", (2, 0), Scope::Standalone),
    ("spark.memory.offHeap.enabled", (2, 0), Scope::Anywhere),
    ("spark.memory.offHeap.size", (2, 0), Scope::Anywhere),
    ("spark.dynamicAllocation.enabled", (2, 0), Scope::Anywhere),
    ("spark.dynamicAllocation.minExecutors", (2, 0), Scope::Anywhere),
    ("spark.dynamicAllocation.maxExecutors", (2, 0), Scope::Anywhere),
    ("spark.dynamicAllocation.initialExecutors", (2, 0), Scope::Anywhere),
    (RATIO, (2, 0), Scope::Anywhere),
    (RATIO_WAIT, (2, 0), Scope::Anywhere),
    ("spark.yarn.*.memoryOverhead", (2, 0), Scope::Containers),
    ("spark.yarn.executor.memoryOverheadFactor", (2, 0), Scope::Yarn),
    ("spark.yarn.am.memory", (2, 0), Scope::YarnClient),
    ("spark.yarn.am.memoryOverhead", (2, 0), Scope::YarnClient),
    ("spark.yarn.am.cores", (2, 0), Scope::YarnClient),
    ("spark.yarn.am.limitActiveProcessorCount.enabled", (4, 2), Scope::YarnClient),
    ("spark.yarn.unmanagedAM.enabled", (3, 0), Scope::YarnClient),
    ("spark.yarn.queue", (2, 0), Scope::Anywhere),
    ("spark.kubernetes.memoryOverheadFactor", (2, 4), Scope::Kubernetes),
    ("spark.kubernetes.driver.request.cores", (3, 0), Scope::Kubernetes),
    ("spark.kubernetes.executor.request.cores", (2, 4), Scope::Kubernetes),
    ("spark.kubernetes.*.limit.cores", (2, 0), Scope::Kubernetes),
    ("spark.kubernetes.*.podTemplateFile", (3, 0), Scope::Kubernetes),
    ("spark.kubernetes.allocation.maxPendingPods", (3, 2), Scope::Kubernetes),
    ("spark.kubernetes.scheduler.name", (3, 3), Scope::Kubernetes),
    ("spark.kubernetes.namespace", (2, 0), Scope::Anywhere),
];
const RATIO: &str = "spark.scheduler.minRegisteredResourcesRatio";
const RATIO_WAIT: &str = "spark.scheduler.maxRegisteredResourcesWaitingTime";

/// Keys that people guess at, and what Spark calls them.
const GUESSES: [(&str, &str); 12] = [
    ("spark.num.executors", "spark.executor.instances"),
    ("spark.executor.num", "spark.executor.instances"),
    ("spark.*.overhead", "spark.*.memoryOverhead"),
    ("spark.task.cores", "spark.task.cpus"),
    ("spark.yarn.*.memory", "spark.*.memory"),
    ("spark.yarn.*.cores", "spark.*.cores"),
    ("spark.kubernetes.*.cores", "spark.kubernetes.*.request.cores"),
    ("spark.kubernetes.*.request.cpu", "spark.kubernetes.*.request.cores"),
    ("spark.kubernetes.*.limit.cpu", "spark.kubernetes.*.limit.cores"),
    ("spark.kubernetes.*.memoryOverhead", "spark.*.memoryOverhead"),
    ("spark.kubernetes.*.request.memory", "spark.*.memory"),
    ("spark.kubernetes.*.limit.memory", "spark.*.memoryOverhead"),
];
const ROLES: [&str; 2] = ["driver", "executor"];

pub fn review(job: &Job, cluster: &Cluster, allocation: &Allocation) -> Vec<Note> {
    let known: Vec<(String, SparkVersion, Scope)> = (KEYS.iter())
        .flat_map(|(pattern, (major, minor), scope)| {
            ROLES
                .map(|role| (pattern.replace('*', role), SparkVersion::new(*major, *minor), *scope))
        })
        .collect();
    let names: Vec<&str> = known.iter().map(|(key, ..)| key.as_str()).collect();
    let mut notes = Vec::new();
    let mut note = |kind, text| notes.push(Note { kind, text });
    for (key, setting) in job.settings.iter() {
        let Some((_, since, scope)) = known.iter().find(|(name, ..)| name == key) else {
            if let Some((kind, text)) = unknown_key(key, &names) {
                note(kind, text);
            }
            continue;
        };
        if let Some(why) = why_ignored(key, *since, *scope, job, allocation) {
            note(NoteKind::Ignored, format!("{key} has no effect: {why}."));
        } else if let Some(successor) = successor(key, allocation.spark_version)
            // A driver pod is handed the Kubernetes factor by Spark itself.
            && !(setting.origin == Origin::Logged && key.starts_with("spark.kubernetes."))
        {
            note(NoteKind::Deprecated, format!("{key} still works, but write {successor}."));
        }
    }
    for (key, setting) in cluster.settings.iter() {
        let is_used = allocation.inputs.iter().any(|input| input.key == key);
        if let Some(meant) = nearest(key, &yarn::KEYS).filter(|meant| !is_used && *meant != key) {
            note(NoteKind::Mistyped, format!("YARN has no {key}: did you mean {meant}?"));
        } else if key.ends_with("strict-vcore-weight") {
            note(NoteKind::Ignored, format!("{key} needs a patched NodeManager, and is left out."));
        } else if key.starts_with("spark.") && setting.source.as_deref() == Some("--cluster-conf") {
            note(NoteKind::Ignored, format!("{key} is the job's setting: give it with --conf."));
        }
    }
    let driver_memory =
        job.settings.get("spark.driver.memory").filter(|one| one.origin == Origin::Given);
    if let Some(number) =
        driver_memory.and_then(|setting| setting.value.as_ref()?.parse::<u64>().ok())
    {
        let text = format!(
            "spark.driver.memory has no unit, which -Xmx takes for bytes: write {number}m."
        );
        note(NoteKind::Risk, text);
    }
    if let Some(ratio) = job.settings.value(RATIO) {
        let wait = job.settings.value(RATIO_WAIT).unwrap_or("30s");
        let text = format!(
            "{RATIO} is a wait, not a cut. The first tasks wait up to {wait} for that share \
             ({ratio}) of the executors, and all of them are still asked for."
        );
        note(NoteKind::Fact, text);
    }
    notes
}

fn unknown_key(key: &str, known: &[&str]) -> Option<(NoteKind, String)> {
    let guessed = GUESSES.iter().find_map(|(guess, real)| {
        ROLES
            .iter()
            .find(|role| guess.replace('*', role) == key)
            .map(|role| real.replace('*', role))
    });
    if let Some(meant) = guessed.as_deref().or_else(|| nearest(key, known)) {
        return Some((NoteKind::Mistyped, format!("Spark has no {key}: did you mean {meant}?")));
    }
    let of_cluster =
        key.strip_prefix("spark.hadoop.").or(key.strip_prefix("spark.")).unwrap_or(key);
    let why =
        if ["yarn.scheduler.", "yarn.nodemanager."].iter().any(|it| of_cluster.starts_with(it)) {
            "YARN reads it from its own files. To describe the cluster, use --cluster-conf"
        } else if key.starts_with("spark.executor.memoryOverheadBursty") {
            "it was proposed, but Apache Spark does not have it as of 4.3"
        } else if key.contains(['.', '_']) && !key.starts_with("spark.") && key.len() < 100 {
            "spark-submit drops keys that do not start with \"spark.\""
        } else {
            return None;
        };
    Some((NoteKind::Ignored, format!("{key} has no effect: {why}.")))
}

/// The known key that `key` misses by its case, its separators or up to two slips.
fn nearest<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |key: &str| key.to_lowercase().replace(['.', '-', '_'], "");
    let key = plain(key);
    let candidates = known.iter().map(|known| (plain(known), *known));
    candidates
        .filter(|(plain, _)| plain.len().abs_diff(key.len()) <= 2)
        .map(|(plain, known)| (strsim::osa_distance(&key, &plain), known))
        .filter(|(distance, _)| *distance <= if key.len() < 14 { 1 } else { 2 })
        .min()
        .map(|(_, known)| known)
}

fn successor(key: &str, version: SparkVersion) -> Option<String> {
    if key == "spark.kubernetes.memoryOverheadFactor" && version.at_least(3, 3) {
        return Some(
            "spark.driver.memoryOverheadFactor and spark.executor.memoryOverheadFactor".into(),
        );
    }
    let role = ROLES.iter().find(|role| key == format!("spark.yarn.{role}.memoryOverhead"))?;
    version.at_least(2, 3).then(|| format!("spark.{role}.memoryOverhead"))
}

fn why_ignored(
    key: &str,
    since: SparkVersion,
    scope: Scope,
    job: &Job,
    allocation: &Allocation,
) -> Option<String> {
    let Allocation { manager, deploy_mode, spark_version, .. } = allocation;
    let used = |key: &str| allocation.inputs.iter().any(|input| input.key == key);
    let is_true =
        |key| job.settings.value(key).is_some_and(|text| text.eq_ignore_ascii_case("true"));
    let sizes_driver =
        key.contains(".driver.") && !key.ends_with("JavaOptions") && key != "spark.driver.memory";
    let why = match scope {
        _ if *spark_version < since => return Some(format!("it came in Spark {since}")),
        Scope::Containers if !manager.has_containers() => "only YARN and Kubernetes add overhead",
        Scope::Yarn | Scope::YarnClient if *manager != Manager::Yarn => "it is for YARN",
        Scope::Kubernetes if *manager != Manager::Kubernetes => "it is for Kubernetes",
        Scope::Standalone if *manager != Manager::Standalone => "it is for standalone",
        Scope::YarnClient if *deploy_mode == DeployMode::Cluster => {
            "in cluster mode the driver is the application master"
        }
        _ if sizes_driver && *deploy_mode == DeployMode::Client => {
            "in client mode, as in a notebook, the manager does not start the driver"
        }
        _ if used(key) || job.settings.value(key).is_none() => return None,
        _ if *manager == Manager::Local && key.starts_with("spark.executor.") => {
            "local mode starts no executor"
        }
        _ if key == "spark.executor.instances" => "standalone goes by spark.cores.max",
        _ if key == "spark.memory.offHeap.size" => "spark.memory.offHeap.enabled is not true",
        _ if key.ends_with("Executors") && !is_true("spark.dynamicAllocation.enabled") => {
            "spark.dynamicAllocation.enabled is not true"
        }
        _ if key.contains("emoryOverhead") => return Some(outranked(key, allocation)),
        _ => return None,
    };
    Some(why.to_owned())
}

/// Why a key that bears on the overhead was passed over.
fn outranked(key: &str, allocation: &Allocation) -> String {
    let role = if key.contains(".driver.") { "driver" } else { "executor" };
    let rivals = [
        format!("spark.{role}.memoryOverhead"),
        format!("spark.yarn.{role}.memoryOverhead"),
        format!("spark.{role}.memoryOverheadFactor"),
    ];
    let is_set = |rival: &&String| {
        allocation
            .inputs
            .iter()
            .any(|input| input.key == **rival && input.origin != Origin::Assumed)
    };
    match rivals.iter().find(is_set) {
        Some(rival) => format!("{rival} replaces it"),
        None if key == "spark.yarn.executor.memoryOverheadFactor" => "only EMR reads it".to_owned(),
        None => "nothing here reads it".to_owned(),
    }
}
