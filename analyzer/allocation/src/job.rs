//! What is known of the application whose containers are worked out.

use std::collections::BTreeMap;

use corefit_run::summary::{Executor, ResourceProfile, RunSummary};

use crate::{Cluster, Manager, Origin, Setting, Settings, SparkVersion, allocate, yarn};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Jvm,
    Python,
    R,
}

#[derive(Debug, Clone, Default)]
pub struct Job {
    pub settings: Settings,
    pub spark_version: Option<(SparkVersion, Origin)>,
    /// The language of the main file.
    pub language: Option<(Language, Origin)>,
    /// Custom resource profiles.
    pub profiles: Vec<ResourceProfile>,
    pub(crate) log: Option<LoggedFacts>,
}

/// What a log shows beyond its settings.
#[derive(Debug, Clone, Default)]
pub(crate) struct LoggedFacts {
    pub manager: Option<Manager>,
    pub java_version: Option<String>,
    pub is_emr: bool,
    /// The driver's copy, which the ResourceManager need not share.
    pub hadoop_settings: Settings,
    /// By resource profile.
    pub executors: BTreeMap<u32, LoggedExecutors>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct LoggedExecutors {
    pub cores: Option<u32>,
    pub most_at_once: u64,
}

impl Job {
    pub fn from_run(run: &RunSummary) -> Self {
        let mut settings = Settings::default();
        for (key, value) in &run.settings {
            let value = value.as_deref().map(|value| value.trim().to_owned());
            settings.insert(key, Setting { value, origin: Origin::Logged, source: None });
        }
        let application = &run.application;
        let version = application.spark_version.as_deref();
        let log = LoggedFacts {
            manager: (settings.value("spark.master").and_then(Manager::of_master))
                .or_else(|| Manager::of_application_id(application.id.as_deref()?)),
            java_version: run.java_version.clone(),
            is_emr: version.is_some_and(|version| version.contains("amzn")),
            hadoop_settings: hadoop_settings(run),
            executors: logged_executors(&run.executors),
        };
        let mut job = Self {
            settings,
            spark_version: version.and_then(|text| Some((text.parse().ok()?, Origin::Logged))),
            language: application.uses_python.then_some((Language::Python, Origin::Logged)),
            profiles: run.profiles.iter().filter(|profile| profile.id != 0).cloned().collect(),
            log: Some(log),
        };
        if run.executors_added > 0 {
            job.forget_disproved_maximums();
        }
        job
    }

    /// A run that got its executors was not refused, whatever the driver's files say.
    fn forget_disproved_maximums(&mut self) {
        let refused = allocate(self, &Cluster::default(), &[])
            .is_ok_and(|allocation| allocation.rejected.is_some());
        if let Some(log) = self.log.as_mut().filter(|_| refused) {
            yarn::forget_maximums(&mut log.hadoop_settings);
        }
    }

    pub(crate) fn is_python(&self) -> bool {
        matches!(self.language, Some((Language::Python, _)))
    }

    pub(crate) fn logged_executors(&self, profile_id: u32) -> Option<LoggedExecutors> {
        self.log.as_ref()?.executors.get(&profile_id).copied()
    }

    pub(crate) fn ran_on(&self, manager: Manager) -> bool {
        self.log.as_ref().is_some_and(|log| log.manager == Some(manager))
    }
}

/// Leaves out what says nothing of the cluster: Hadoop's stock values, which every driver logs,
/// and keys that the job set for itself.
fn hadoop_settings(run: &RunSummary) -> Settings {
    let mut settings = Settings::default();
    for (key, value) in &run.hadoop_settings {
        if !yarn::is_stock(key, value) && !run.settings.contains_key(&format!("spark.hadoop.{key}"))
        {
            let source = Some("the driver's Hadoop files".to_owned());
            let value = Some(value.trim().to_owned());
            settings.insert(key, Setting { value, origin: Origin::Assumed, source });
        }
    }
    settings
}

fn logged_executors(executors: &[Executor]) -> BTreeMap<u32, LoggedExecutors> {
    let mut by_profile: BTreeMap<u32, Vec<&Executor>> = BTreeMap::new();
    for executor in executors {
        by_profile.entry(executor.profile_id).or_default().push(executor);
    }
    let summarize = |executors: &[&Executor]| {
        let mut changes: Vec<(i64, i64)> = Vec::new();
        for executor in executors {
            changes.push((executor.added_ms.unwrap_or(i64::MIN), 1));
            changes.extend(executor.removed_ms.map(|removed_ms| (removed_ms, -1)));
        }
        changes.sort_unstable();
        let held = changes.iter().scan(0, |held, (_, change)| {
            *held += change;
            Some(*held)
        });
        LoggedExecutors {
            cores: executors.iter().filter_map(|executor| executor.cores).filter(|n| *n > 0).max(),
            most_at_once: held.max().unwrap_or(0).max(1).unsigned_abs(),
        }
    };
    by_profile.iter().map(|(id, executors)| (*id, summarize(executors))).collect()
}
