//! EMR's list of configuration classifications, alone or inside a request.

use super::{ConfigFile, Edited};
use crate::tree::{Step, Tree};

const SPARK_DEFAULTS: &str = "spark-defaults";

pub struct Emr {
    tree: Tree,
    /// The `spark-defaults` item, which may be yet to be added.
    item: Vec<Step>,
    /// EMR on EC2 capitalizes the two keys. Serverless and EKS do not.
    classification: &'static str,
    properties: &'static str,
}

impl Emr {
    pub fn open(tree: Tree) -> Result<Self, String> {
        const NOT_EMR: &str = "it is neither EMR's list of classifications nor a SparkApplication";
        let holders: [&[&str]; 3] = [&[], &["Configurations"], &["applicationConfiguration"]];
        let (list, count) = (holders.iter().map(|keys| Step::after(&[], keys)))
            .find_map(|path| Some((tree.items(tree.find(0, &path)?)?.len(), path)))
            .map(|(count, path)| (path, count))
            .filter(|_| tree.documents.len() == 1)
            .ok_or(NOT_EMR)?;
        let item = |place| [list.as_slice(), &[Step::Item(place)]].concat();
        let name = |place, key| tree.text_at(0, &Step::after(&item(place), &[key]));
        let is_lower = name(0, "classification").is_some() || list == Step::after(&[], holders[2]);
        let (classification, properties) = if is_lower {
            ("classification", "properties")
        } else {
            ("Classification", "Properties")
        };
        let names: Vec<&str> = (0..count)
            .map(|place| name(place, classification))
            .collect::<Option<_>>()
            .ok_or(NOT_EMR)?;
        if names.iter().filter(|name| **name == SPARK_DEFAULTS).count() > 1 {
            return Err("it has spark-defaults twice: merge the two".to_owned());
        }
        let item = item(names.iter().position(|name| *name == SPARK_DEFAULTS).unwrap_or(count));
        Ok(Self { tree, item, classification, properties })
    }
}

impl ConfigFile for Emr {
    fn get(&self, key: &str) -> Option<String> {
        self.tree.text_at(0, &Step::after(&self.item, &[self.properties, key])).map(str::to_owned)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        self.tree.set(
            0,
            &Step::after(&self.item, &[self.classification]),
            SPARK_DEFAULTS,
            false,
        )?;
        self.tree.set(0, &Step::after(&self.item, &[self.properties, key]), value, false)
    }

    fn finish(self: Box<Self>) -> Edited {
        Edited { bytes: self.tree.text.into_bytes(), notes: Vec::new() }
    }
}
