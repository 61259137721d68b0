//! YuniKorn's tree of queues, and which one a job lands in.

use std::collections::BTreeMap;

use crate::InputError;
use crate::kubernetes::Amounts;

#[derive(Debug, Clone)]
pub struct Queues {
    pub source: String,
    pub preemption: bool,
    pub rules: Vec<PlacementRule>,
    /// By full name, in lower case.
    pub by_path: BTreeMap<String, Queue>,
}

#[derive(Debug, Clone, Default)]
pub struct Queue {
    pub is_parent: bool,
    pub limits: QueueLimits,
    /// What a queue created under it gets.
    pub child_template: QueueLimits,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct QueueLimits {
    pub guaranteed: Amounts,
    pub max: Amounts,
    pub properties: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub struct PlacementRule {
    pub name: String,
    pub value: Option<String>,
    pub creates: bool,
    pub parent: Option<Box<PlacementRule>>,
}

/// What placement rules look at.
pub(super) struct Applicant<'a> {
    pub queue: Option<&'a str>,
    pub namespace: &'a str,
}

/// `root.a.b`, `root.a`, `root`.
pub(super) fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
}

impl PlacementRule {
    /// Rules that go by the user or by other tags never match: the settings do not say.
    fn path(&self, applicant: &Applicant) -> Option<String> {
        let name = match (self.name.as_str(), self.value.as_deref()) {
            ("provided", _) => applicant.queue?,
            ("tag", Some("namespace")) => applicant.namespace,
            ("fixed", value) => value?,
            _ => return None,
        };
        let name = name.to_lowercase();
        if name == "root" || name.starts_with("root.") {
            return Some(name);
        }
        let parent =
            self.parent.as_ref().map_or(Some("root".to_owned()), |rule| rule.path(applicant));
        Some(format!("{}.{name}", parent?))
    }
}

impl Queues {
    /// The full name of the job's queue. A named queue that cannot be had is an error, though
    /// YuniKorn might fall back on a later rule: the answer would be about the wrong queue.
    pub(super) fn place(&self, applicant: &Applicant, key: &str) -> Result<String, InputError> {
        let provided =
            [PlacementRule { name: "provided".into(), value: None, creates: false, parent: None }];
        let rules = if self.rules.is_empty() { &provided[..] } else { &self.rules };
        let can_have = |path: &str, creates: bool| match self.by_path.get(path) {
            Some(queue) => !queue.is_parent,
            None => {
                creates
                    && lineage(path)
                        .find_map(|up| self.by_path.get(up))
                        .is_some_and(|up| up.is_parent)
            }
        };
        let mut wanted = "root.default".to_owned();
        for rule in rules {
            let Some(path) = rule.path(applicant) else { continue };
            if can_have(&path, rule.creates) {
                return Ok(path);
            } else if rule.name == "provided" {
                wanted = path;
                break;
            }
        }
        if can_have(&wanted, false) {
            return Ok(wanted);
        }
        let leaves: Vec<&str> = self.leaves().take(12).collect();
        let problem =
            format!("it has no leaf queue \"{wanted}\": set {key} to one of {}", leaves.join(", "));
        Err(InputError::new(&self.source, problem))
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &str> {
        self.by_path.iter().filter(|(_, queue)| !queue.is_parent).map(|(path, _)| path.as_str())
    }

    /// A queue's own limits. One that a rule creates has those of the nearest template.
    pub(super) fn limits(&self, path: &str) -> QueueLimits {
        let mut templates =
            lineage(path).filter_map(|up| self.by_path.get(up)).map(|up| &up.child_template);
        let own = self.by_path.get(path).map(|queue| &queue.limits);
        let limits =
            own.or_else(|| templates.find(|template| **template != QueueLimits::default()));
        limits.cloned().unwrap_or_default()
    }

    /// The tightest maximum on the way to the root.
    pub(super) fn max(&self, path: &str) -> Amounts {
        Amounts::from_fn(|resource| {
            lineage(path).filter_map(|up| self.limits(up).max.get(resource)).min()
        })
    }

    /// A property that queues inherit.
    pub(super) fn property(&self, path: &str, name: &str) -> Option<String> {
        lineage(path).find_map(|up| self.limits(up).properties.remove(name))
    }
}
