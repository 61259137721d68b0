//! Keeps a job's own YuniKorn task groups as large as its pods.
//!
//! A pod larger than its placeholder cannot replace it, and a smaller one leaves room reserved.

use corefit_allocation::Allocation;
use corefit_allocation::size::{cpu_millis, cpu_quantity, memory_quantity, quantity_bytes};

use crate::Setting;
use crate::tree::{Step, Tree};

const ROLES: [&str; 2] = ["driver", "executor"];

fn annotation(role: &str, name: &str) -> String {
    format!("spark.kubernetes.{role}.annotation.yunikorn.apache.org/{name}")
}

/// The `task-groups` annotations among `setting` that do not fit `allocation`, with new sizes.
/// Names, placement and layout stay.
pub fn resized(
    setting: impl Fn(&str) -> Option<String>,
    allocation: &Allocation,
) -> Result<Vec<Setting>, String> {
    let mut settings = Vec::new();
    for key in ROLES.map(|role| annotation(role, "task-groups")) {
        let Some(old) = setting(&key) else { continue };
        let new = resize(&old, &setting, allocation)
            .map_err(|reason| format!("YuniKorn's task groups cannot be resized: {reason}"))?;
        if new != old {
            settings.push((key, new));
        }
    }
    Ok(settings)
}

fn resize(
    groups: &str,
    setting: impl Fn(&str) -> Option<String>,
    allocation: &Allocation,
) -> Result<String, String> {
    let mut tree = Tree::parse(groups.to_owned())?;
    let count =
        tree.find(0, &[]).and_then(|root| tree.items(root)).ok_or("they are no list")?.len();
    let names = ROLES.map(|role| setting(&annotation(role, "task-group-name")));
    if names[0].is_some() && names[0] == names[1] {
        return Err("the driver and the executors share one group".to_owned());
    }
    for (name, container) in names.iter().zip([allocation.driver(), allocation.default_executor()])
    {
        let (Some(name), Some(pod)) = (name, &container.pod) else { continue };
        let path = |place, keys: &[&str]| Step::after(&[Step::Item(place)], keys);
        let place = (0..count)
            .find(|place| tree.text_at(0, &path(*place, &["name"])) == Some(name))
            .ok_or_else(|| format!("none is called {name}"))?;

        let cpu = path(place, &["minResource", "cpu"]);
        let old = tree.text_at(0, &cpu).and_then(|text| cpu_millis(text).ok());
        if let Some(millis) = pod.requests.cpu_millis.filter(|millis| Some(*millis) != old) {
            tree.set(0, &cpu, &cpu_quantity(millis), false)?;
        }
        let memory = path(place, &["minResource", "memory"]);
        let old = tree.text_at(0, &memory).and_then(|text| quantity_bytes(text).ok());
        if let Some(bytes) = pod.requests.memory_bytes.filter(|bytes| Some(*bytes) != old) {
            tree.set(0, &memory, &memory_quantity(bytes), false)?;
        }
        // A gang may be smaller than the job on purpose, but not larger.
        let members = path(place, &["minMember"]);
        let old = tree.text_at(0, &members).and_then(|text| text.parse::<u64>().ok());
        if let Some(pods) = container.initial_count.filter(|pods| *pods > 0 && Some(*pods) < old) {
            tree.set(0, &members, &pods.to_string(), true)?;
        }
    }
    Ok(tree.text)
}
