//! A SparkApplication of Kubeflow's operator or of Apache's.

use super::{Application, ConfigFile, Edited};
use crate::kubeflow::{DYNAMIC_ALLOCATION, annotation, typed_field};
use crate::tree::{Step, Tree};

pub struct Manifest {
    tree: Tree,
    resource: Resource,
    notes: Vec<String>,
}

struct Resource {
    document: usize,
    spec: Vec<Step>,
    name: String,
    is_kubeflow: bool,
    is_scheduled: bool,
}

impl Manifest {
    pub fn open(tree: Tree, application: Application) -> Result<Self, String> {
        let mut resources = resources(&tree);
        let names: Vec<&str> = resources.iter().map(|one| one.name.as_str()).collect();
        let names = names.join(", ");
        if resources.is_empty() {
            return Err(
                "it holds no SparkApplication of Kubeflow's or Apache's operator".to_owned()
            );
        }
        match application {
            Application::Named(name) => resources.retain(|one| one.name == name),
            Application::OfRun(_) if resources.len() == 1 => {}
            Application::OfRun(name) => {
                resources.retain(|one| name.is_some_and(|name| one.starts_runs_named(name, &tree)));
            }
        }
        match <[Resource; 1]>::try_from(resources) {
            Ok([resource]) => Ok(Self { tree, resource, notes: Vec::new() }),
            Err(_) => Err(format!("its SparkApplications are {names}: choose one with --name")),
        }
    }

    fn path(&self, keys: &[&str]) -> Vec<Step> {
        Step::after(&self.resource.spec, keys)
    }

    fn text_at(&self, path: &[Step]) -> Option<&str> {
        self.tree.text_at(self.resource.document, path)
    }

    /// Where the key's value counts, and whether an integer belongs there.
    fn place(&self, key: &str) -> (Vec<Step>, bool) {
        let in_conf = self.path(&["sparkConf", key]);
        match self.typed_place(key) {
            Some(typed) if self.text_at(&typed.0).is_some() || self.text_at(&in_conf).is_none() => {
                typed
            }
            _ => (in_conf, false),
        }
    }

    fn typed_place(&self, key: &str) -> Option<(Vec<Step>, bool)> {
        if !self.resource.is_kubeflow {
            return None;
        }
        if let Some((role, name)) = annotation(key) {
            return Some((self.path(&[role, "annotations", name]), false));
        }
        let field = typed_field(key)?;
        let enabled = self.text_at(&self.path(&[DYNAMIC_ALLOCATION, "enabled"]));
        let is_on =
            enabled.is_some_and(|text| ["true", "yes", "on"].contains(&&*text.to_lowercase()));
        (field.section != DYNAMIC_ALLOCATION || is_on)
            .then(|| (self.path(&[field.section, field.name]), field.is_integer))
    }

    fn note_memory_limit(&mut self, key: &str) {
        let Some(field) = typed_field(key).filter(|field| field.name.starts_with("memory")) else {
            return;
        };
        let path = self.path(&[field.section, "memoryLimit"]);
        let Some(limit) = self.text_at(&path) else { return };
        let name = Step::describe(&path);
        let note = format!("{name} stays at {limit}: check that it still covers heap and overhead");
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl ConfigFile for Manifest {
    fn get(&self, key: &str) -> Option<String> {
        self.text_at(&self.place(key).0).map(str::to_owned)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let (path, as_integer) = self.place(key);
        let in_conf = self.path(&["sparkConf", key]);
        if path != in_conf && self.text_at(&in_conf).is_some() {
            let name = Step::describe(&path);
            self.notes
                .push(format!("{key} in sparkConf stays, and has no effect: {name} beats it"));
        }
        self.note_memory_limit(key);
        self.tree.set(self.resource.document, &path, value, as_integer)
    }

    fn finish(self: Box<Self>) -> Edited {
        Edited { bytes: self.tree.text.into_bytes(), notes: self.notes }
    }
}

/// Looks in every document, and among the items of a `List`.
fn resources(tree: &Tree) -> Vec<Resource> {
    let mut found = Vec::new();
    for document in 0..tree.documents.len() {
        let items = Step::after(&[], &["items"]);
        let listed =
            tree.find(document, &items).and_then(|list| tree.items(list)).unwrap_or_default();
        let item = |place| [items.as_slice(), &[Step::Item(place)]].concat();
        let roots = (0..listed.len()).map(item).chain([Vec::new()]);
        found.extend(roots.filter_map(|root| Resource::at(tree, document, &root)));
    }
    found
}

impl Resource {
    fn at(tree: &Tree, document: usize, root: &[Step]) -> Option<Self> {
        let text = |keys: &[&str]| tree.text_at(document, &Step::after(root, keys));
        let is_kubeflow = match text(&["apiVersion"])?.split_once('/')?.0 {
            "sparkoperator.k8s.io" => true,
            "spark.apache.org" => false,
            _ => return None,
        };
        let is_scheduled = match text(&["kind"])? {
            "SparkApplication" => false,
            "ScheduledSparkApplication" => true,
            _ => return None,
        };
        let spec = Step::after(root, if is_scheduled { &["spec", "template"] } else { &["spec"] });
        let name = text(&["metadata", "name"]).or_else(|| text(&["metadata", "generateName"]));
        Some(Self {
            document,
            spec,
            name: name.unwrap_or("").to_owned(),
            is_kubeflow,
            is_scheduled,
        })
    }

    /// A schedule names each run after itself and the time.
    fn starts_runs_named(&self, run_name: &str, tree: &Tree) -> bool {
        let own_name = Step::after(&self.spec, &["sparkConf", "spark.app.name"]);
        let is_timed = run_name.rsplit_once('-').is_some_and(|(schedule, time)| {
            self.is_scheduled && schedule == self.name && time.parse::<u64>().is_ok()
        });
        is_timed
            || run_name == self.name
            || tree.text_at(self.document, &own_name) == Some(run_name)
    }
}
