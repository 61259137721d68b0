//! Reads the model's inputs, and keeps account of each one that it used.

use serde::Serialize;

use crate::size::{self, MIB};
use crate::{Cluster, Job, Note, NoteKind, Origin, Setting, Settings, SparkVersion};

/// One value that the answer rests on.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Input {
    pub key: String,
    pub value: String,
    pub origin: Origin,
    pub source: Option<String>,
}

/// Something that the user gave cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct InputError {
    /// The file or flag.
    pub place: String,
    pub problem: String,
}

impl InputError {
    pub fn new(place: &str, problem: impl Into<String>) -> Self {
        Self { place: place.to_owned(), problem: problem.into() }
    }

    pub(crate) fn bad_value(place: &str, key: &str, value: &str, fix: &str) -> Self {
        let fix = match value {
            _ if value.contains('#') => "a comment needs a line of its own",
            _ if value.starts_with(['"', '\'']) => "the quotes are part of the value; remove them",
            _ if value.starts_with('$') => "corefit knows no variables; write the value out",
            _ => fix,
        };
        let value: String = value.chars().take(60).collect();
        Self::new(place, format!("{key} cannot be \"{value}\": {fix}"))
    }
}

pub(crate) struct Inputs<'a> {
    pub job: &'a Job,
    pub cluster: &'a Cluster,
    pub version: SparkVersion,
    overrides: Settings,
    used: Vec<Input>,
    notes: Vec<Note>,
    error: Option<InputError>,
}

impl<'a> Inputs<'a> {
    pub fn new(job: &'a Job, cluster: &'a Cluster, overriding: &[(String, String)]) -> Self {
        let mut overrides = Settings::default();
        for (key, value) in overriding {
            overrides.give(key, value, "--conf");
        }
        let version = job.spark_version.map_or(SparkVersion::ASSUMED, |(version, _)| version);
        Self { job, cluster, version, overrides, used: Vec::new(), notes: Vec::new(), error: None }
    }

    pub fn finish(self) -> Result<(Vec<Input>, Vec<Note>), InputError> {
        self.error.map_or(Ok((self.used, self.notes)), Err)
    }

    /// Looks a key up without counting it as used.
    pub fn peek(&self, key: &str) -> Option<&Setting> {
        if key.starts_with("spark.") {
            return self.overrides.get(key).or_else(|| self.job.settings.get(key));
        }
        let logged = || self.job.log.as_ref()?.hadoop_settings.get(key);
        self.cluster.settings.get(key).or_else(logged)
    }

    pub fn peek_value(&self, key: &str) -> Option<&str> {
        self.peek(key)?.value.as_deref()
    }

    /// The Spark settings under `prefix`, without it. Overrides come last.
    pub fn with_prefix(&self, prefix: &str) -> Vec<(String, String)> {
        let settings = self.job.settings.iter().chain(self.overrides.iter());
        settings
            .filter_map(|(key, one)| Some((key.strip_prefix(prefix)?.into(), one.value.clone()?)))
            .collect()
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.peek(key).is_some_and(|setting| setting.origin == Origin::Given)
    }

    /// The value of `key`, if it is set and `parse` takes it. The error of `parse` is the fix.
    pub fn read<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let Setting { value, origin, source } = self.peek(key)?.clone();
        let Some(value) = value else {
            self.note(NoteKind::Assumed, format!("The log withholds {key}: taken as unset."));
            return None;
        };
        let value = if key.starts_with("spark.") { value } else { self.expand(value) };
        match parse(&value) {
            Ok(parsed) => {
                self.record(key, &value, origin, source.as_deref());
                return Some(parsed);
            }
            Err(fix) if origin == Origin::Given => {
                self.fail(InputError::bad_value(&source.unwrap_or_default(), key, &value, &fix));
            }
            Err(_) => {
                let text = format!("The logged value of {key} cannot be read: taken as unset.");
                self.note(NoteKind::Assumed, text);
            }
        }
        None
    }

    /// Replaces Hadoop's `${key}` references, within bounds, as they may be circular.
    fn expand(&self, mut value: String) -> String {
        for _ in 0..20 {
            let reference = value.split_once("${").and_then(|(before, rest)| {
                let (key, after) = rest.split_once('}')?;
                Some(format!("{before}{}{after}", self.peek_value(key)?))
            });
            match reference {
                Some(expanded) if expanded.len() <= 4096 => value = expanded,
                _ => break,
            }
        }
        value
    }

    pub fn mib(&mut self, key: &str) -> Option<u64> {
        self.size_mib(key, MIB)
    }

    pub fn size_mib(&mut self, key: &str, bare_unit_bytes: u64) -> Option<u64> {
        // What is in a log has already been through Spark.
        let takes_iec = self.version.at_least(4, 3) || !self.is_given(key);
        self.read(key, |text| Ok(size::spark_bytes(text, bare_unit_bytes, takes_iec)? / MIB))
    }

    pub fn whole(&mut self, key: &str, least: u32) -> Option<u32> {
        self.read(key, |text| {
            (text.parse::<i32>().ok())
                .and_then(|number| u32::try_from(number).ok())
                .filter(|number| *number >= least)
                .ok_or_else(|| format!("write a whole number, {least} or more"))
        })
    }

    pub fn factor(&mut self, key: &str) -> Option<f64> {
        self.read(key, |text| {
            (text.parse::<f64>().ok())
                .filter(|factor| factor.is_finite() && *factor >= 0.0)
                .ok_or_else(|| "write a decimal number, such as 0.2".to_owned())
        })
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.read(key, |text| text.to_lowercase().parse().map_err(|_| "write true or false".into()))
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.read(key, |text| Ok(text.to_owned()))
    }

    /// Records that `key` is taken to have its default, and returns that.
    pub fn default<T: ToString>(&mut self, key: &str, value: T) -> T {
        self.record(key, &value.to_string(), Origin::Assumed, Some("default"));
        value
    }

    pub fn whole_or(&mut self, key: &str, least: u32, default: u32) -> u32 {
        self.whole(key, least).unwrap_or_else(|| self.default(key, default))
    }

    pub fn node_cores(&mut self) -> Option<f64> {
        let cores = self.cluster.node_cores?;
        self.record("node cores", &cores.to_string(), Origin::Given, Some("--node-cores"));
        Some(cores)
    }

    pub fn node_memory_mib(&mut self) -> Option<u64> {
        let mib = self.cluster.node_memory_mib?;
        self.record("node memory", &size::spark_size(mib), Origin::Given, Some("--node-memory"));
        Some(mib)
    }

    pub fn record(&mut self, key: &str, value: &str, origin: Origin, source: Option<&str>) {
        if self.used.iter().all(|input| input.key != key) {
            let source = source.map(str::to_owned);
            self.used.push(Input { key: key.to_owned(), value: value.to_owned(), origin, source });
        }
    }

    pub fn note(&mut self, kind: NoteKind, text: impl Into<String>) {
        let note = Note { kind, text: text.into() };
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn fail(&mut self, error: InputError) {
        self.error.get_or_insert(error);
    }
}
