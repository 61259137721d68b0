//! YAML and JSON documents, walked so that every error names its key.

use serde_json::Value;

use crate::InputError;
use crate::kubernetes::{Amounts, Resource};

/// The parser's default budgets bound depth, nodes and what aliases may expand to.
pub(super) fn documents(text: &str, source: &str) -> Result<Vec<Value>, InputError> {
    // Slips of copying from a page, which YAML could take for part of a key.
    for (index, line) in text.lines().enumerate() {
        let code = line.split('#').next().unwrap_or(line).trim_start_matches([' ', '-']);
        let fault = match code {
            _ if code.starts_with('\u{a0}') || code.contains(":\u{a0}") => "a no-break space",
            _ if index == 0 && (code.starts_with("//") || code.starts_with("```")) => {
                "no YAML or JSON"
            }
            _ => continue,
        };
        return Err(InputError::new(
            source,
            format!("line {} holds {fault}: retype or remove it", index + 1),
        ));
    }
    // A queue may well be called `no` or `on`.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let error = error.to_string();
        let first_line: String =
            error.lines().next().unwrap_or_default().chars().take(200).collect();
        let problem = if text.contains("{{") {
            format!("it is not valid YAML: {first_line}; if it is a template, render it first")
        } else if ["budget", "replay", "alias expansion"].iter().any(|word| error.contains(word)) {
            format!("it is too deep, or too large with its aliases expanded ({first_line})")
        } else {
            format!("it is not valid YAML: {first_line}; correct that and try again")
        };
        InputError::new(source, problem)
    })
}

/// A place in a document. A missing key is a null one.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub value: &'a Value,
    pub source: &'a str,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value, source: &'a str) -> Self {
        Self { value, source, path: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            value: &self.value[key],
            source: self.source,
            path: format!("{}{dot}{key}", self.path),
        }
    }

    /// The same place under a name that people know, such as a queue's.
    pub fn called(&self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self.clone() }
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn error(&self, problem: &str) -> InputError {
        InputError::new(self.source, format!("{} {problem}", self.path).trim_start())
    }

    /// A scalar of any type, as text.
    pub fn text(&self) -> Option<String> {
        match self.value {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Some(self.value.to_string()),
            _ => None,
        }
    }

    pub fn items(&self) -> Result<Vec<Self>, InputError> {
        let item = |(index, value)| Self {
            value,
            source: self.source,
            path: format!("{}[{index}]", self.path),
        };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(values) => Ok(values.iter().enumerate().map(item).collect()),
            _ => Err(self.error("must be a list: start each entry with \"- \"")),
        }
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, InputError> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => Ok(map.keys().map(|key| (key.as_str(), self.get(key))).collect()),
            _ => Err(self.error("must be a map: write \"key: value\" lines under it")),
        }
    }

    /// The error of `parse` is the fix.
    pub fn parse<T>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        if !self.exists() {
            return Ok(None);
        }
        let text = self.text().ok_or_else(|| self.error("must be a single value"))?;
        let bad = |fix: String| InputError::bad_value(self.source, &self.path, &text, &fix);
        parse(&text).map(Some).map_err(bad)
    }

    pub fn whole(&self) -> Result<Option<u64>, InputError> {
        self.parse(|text| {
            crate::size::quantity_bytes(text).map_err(|_| "write a whole number".to_owned())
        })
    }

    pub fn flag(&self) -> Result<Option<bool>, InputError> {
        self.parse(|text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err("write true or false".to_owned()),
        })
    }

    /// Reads the CPU and memory under the two keys.
    pub fn amounts_at(&self, cpu_key: &str, memory_key: &str) -> Result<Amounts, InputError> {
        self.entries()?;
        Ok(Amounts {
            cpu_millis: self.get(cpu_key).parse(|text| Resource::Cpu.parse(text))?,
            memory_bytes: self.get(memory_key).parse(|text| Resource::Memory.parse(text))?,
        })
    }

    pub fn amounts(&self) -> Result<Amounts, InputError> {
        self.amounts_at("cpu", "memory")
    }
}
