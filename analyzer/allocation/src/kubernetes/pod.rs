//! A pod's containers, and what they add up to.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Amounts, Resource};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Main,
    /// Runs to its end before the others start.
    Init,
    /// An init container with `restartPolicy: Always`, which keeps running.
    Sidecar,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PodContainer {
    pub name: String,
    pub stage: Stage,
    pub requests: Amounts,
    pub limits: Amounts,
}

#[derive(Debug, Clone, Default)]
pub struct PodTemplate {
    /// Its file.
    pub source: String,
    pub containers: Vec<PodContainer>,
    /// `nodeSelector`, `tolerations` and `affinity`, as written.
    pub placement: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Qos {
    Guaranteed,
    Burstable,
}

#[derive(Debug, Clone, Serialize)]
pub struct Pod {
    /// What the scheduler reserves for the whole pod.
    pub requests: Amounts,
    /// The sum of the limits that are set.
    pub limits: Amounts,
    /// Never BestEffort, since Spark always sets requests.
    pub qos: Qos,
    /// Spark's own container comes first.
    pub containers: Vec<PodContainer>,
    #[serde(skip)]
    pub placement: Map<String, Value>,
}

impl Pod {
    pub(super) fn new(containers: Vec<PodContainer>, template: Option<&PodTemplate>) -> Self {
        let is_guaranteed = containers.iter().all(|container| {
            container.requests == container.limits
                && Resource::ALL.iter().all(|resource| container.limits.get(*resource) > Some(0))
        });
        Self {
            requests: total(&containers, |container| container.requests),
            limits: total(&containers, |container| container.limits),
            qos: if is_guaranteed { Qos::Guaranteed } else { Qos::Burstable },
            containers,
            placement: template.map(|template| template.placement.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn select_nodes(&mut self, labels: Vec<(String, String)>) {
        for (label, value) in labels {
            let selector = self.placement.entry("nodeSelector").or_insert(Map::new().into());
            if let Value::Object(selector) = selector {
                selector.insert(label, value.into());
            }
        }
    }
}

/// The most in use at once: in the running pod, or during any one init container.
fn total(containers: &[PodContainer], amounts: impl Fn(&PodContainer) -> Amounts) -> Amounts {
    let [mut main, mut sidecars, mut starting] = [Amounts::default(); 3];
    for container in containers {
        match container.stage {
            Stage::Main => main = main.plus(amounts(container)),
            Stage::Sidecar => sidecars = sidecars.plus(amounts(container)),
            Stage::Init => starting = starting.larger(sidecars.plus(amounts(container))),
        }
    }
    main.plus(sidecars).larger(starting)
}
