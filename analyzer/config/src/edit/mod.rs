//! Puts advice into a config file, and keeps every other byte.

mod emr;
mod java_options;
mod manifest;
mod properties;
mod template;

use corefit_allocation::Allocation;
use corefit_allocation::size::{MIB, cpu_millis, lenient_mib};

use crate::tree::Tree;
use crate::{Setting, gang, write};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Change {
    pub key: String,
    /// The value that the run had.
    pub logged: Option<String>,
    pub value: String,
}

pub struct Request<'a> {
    pub file_name: &'a str,
    pub changes: &'a [Change],
    pub application: Application<'a>,
    /// The containers after the changes, for the sizes of a gang.
    pub allocation: Option<&'a Allocation>,
}

/// Which SparkApplication of a file is meant.
#[derive(Clone, Copy)]
pub enum Application<'a> {
    Named(&'a str),
    /// The only one, or else the one that a run of this name came from.
    OfRun(Option<&'a str>),
}

#[derive(Debug)]
pub struct Edited {
    pub bytes: Vec<u8>,
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Refusal {
    pub reason: String,
    /// The changes in the file's form, as far as that is known.
    pub lines_to_paste: String,
}

trait ConfigFile {
    /// The value that the file gives Spark.
    fn get(&self, key: &str) -> Option<String>;
    fn set(&mut self, key: &str, value: &str) -> Result<(), String>;
    fn finish(self: Box<Self>) -> Edited;
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Properties,
    Kubeflow,
    Apache,
    Emr,
}

pub fn edit(bytes: &[u8], request: &Request) -> Result<Edited, Refusal> {
    let form = Form::of(request.file_name, &String::from_utf8_lossy(bytes));
    try_edit(bytes, form, request).map_err(|reason| {
        let setting = |change: &Change| (change.key.clone(), change.value.clone());
        let settings: Vec<Setting> = request.changes.iter().map(setting).collect();
        let write = match form {
            Form::Properties => write::conf,
            Form::Kubeflow => write::spark_operator,
            Form::Apache => write::apache_operator,
            Form::Emr => write::emr,
        };
        Refusal { reason, lines_to_paste: write(&settings) }
    })
}

fn try_edit(bytes: &[u8], form: Form, request: &Request) -> Result<Edited, String> {
    let body = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    if body.contains(&0) {
        return Err("it is UTF-16, or not text: save it as UTF-8".to_owned());
    }
    template::refuse_directives(&String::from_utf8_lossy(body))?;
    let mut file: Box<dyn ConfigFile> = match form {
        Form::Properties => Box::new(properties::Properties::open(bytes, request.file_name)?),
        Form::Emr => Box::new(emr::Emr::open(tree(body)?)?),
        _ => Box::new(manifest::Manifest::open(tree(body)?, request.application)?),
    };
    let mut notes = Vec::new();
    for change in request.changes {
        let old = file.get(&change.key);
        let value = if change.key.ends_with("JavaOptions") {
            java_options::merge(old.as_deref().unwrap_or(""), change)
        } else {
            template::refuse_placeholder(&change.key, old.as_deref())?;
            notes.extend(old.as_deref().and_then(|old| disagreement(old, change)));
            change.value.clone()
        };
        if old.as_ref() != Some(&value) {
            file.set(&change.key, &value)?;
        }
    }
    if let Some(allocation) = request.allocation.filter(|_| !request.changes.is_empty()) {
        for (key, value) in gang::resized(|key| file.get(key), allocation)? {
            file.set(&key, &value)?;
        }
    }
    let mut edited = file.finish();
    if body.len() < bytes.len() && form != Form::Properties {
        edited.bytes.splice(..0, BYTE_ORDER_MARK.iter().copied());
    }
    edited.notes.extend(notes);
    Ok(edited)
}

fn tree(bytes: &[u8]) -> Result<Tree, String> {
    let text = String::from_utf8(bytes.to_vec()).map_err(|_| "it is not UTF-8: save it as that")?;
    let may_be_template = text.contains("{{");
    match Tree::parse(text) {
        Ok(tree) if tree.has_bare_placeholder() => Err(template::REASON.to_owned()),
        Err(_) if may_be_template => Err(template::REASON.to_owned()),
        result => result,
    }
}

/// A run that did not have the file's value may not take the new one either.
fn disagreement(old: &str, Change { key, logged, value }: &Change) -> Option<String> {
    let equals = |other: &str| {
        let cores = [old, other].map(|text| cpu_millis(text).ok());
        let mib = [old, other].map(|text| lenient_mib(text, MIB));
        let [old_amount, amount] = if key.ends_with("cores") { cores } else { mib };
        old == other || (amount.is_some() && old_amount == amount)
    };
    let logged = logged.as_deref().filter(|logged| !equals(logged) && !equals(value))?;
    Some(format!(
        "the file had {key} at {old}, but the run had {logged}: either the file has changed \
         since, or a flag or the job's code overrides it"
    ))
}

impl Form {
    /// Must tell templates too, which no parser takes.
    fn of(file_name: &str, text: &str) -> Self {
        let name = file_name.to_lowercase();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let is_yaml = [".yaml", ".yml"].iter().any(|ending| name.ends_with(ending))
            || text.lines().any(|line| line.starts_with("apiVersion:"));
        let is_json = name.ends_with(".json")
            || text.starts_with('[')
            || text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        if is_yaml || (is_json && text.contains("\"apiVersion\"")) {
            if text.contains("spark.apache.org/") { Self::Apache } else { Self::Kubeflow }
        } else if is_json {
            Self::Emr
        } else {
            Self::Properties
        }
    }
}
