//! Reads configuration from text. `source` is always the file's name, for messages.

mod hadoop;
mod manifests;
mod queues;
pub mod submit;
mod yaml;

use java_properties::PropertiesIter;

use crate::{Cluster, InputError};

/// Reads Java properties, as Spark does `spark-defaults.conf`: UTF-8, with values trimmed.
pub fn properties(text: &str, source: &str) -> Result<Vec<(String, String)>, InputError> {
    let mut pairs = Vec::new();
    PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
        .read_into(|key, value| pairs.push((key.trim().to_owned(), value.trim().to_owned())))
        .map_err(|error| InputError::new(source, format!("{error}; double each backslash")))?;
    Ok(pairs)
}

/// Reads a job's properties, which may be a notebook's: Zeppelin's `%spark.conf` paragraph, its
/// `master` key and its Livy interpreter's prefix.
pub fn job_settings(text: &str, source: &str) -> Result<Vec<(String, String)>, InputError> {
    let of_spark = |(key, value): (String, String)| match key.as_str() {
        "master" => Some(("spark.master".to_owned(), value)),
        _ if key.starts_with('%') || key.starts_with("zeppelin.") => None,
        _ => Some((key.strip_prefix("livy.").unwrap_or(&key).to_owned(), value)),
    };
    Ok(properties(text, source)?.into_iter().filter_map(of_spark).collect())
}

/// Adds the facts in Hadoop XML, Kubernetes or YuniKorn YAML, EMR JSON, or properties.
pub fn cluster_file(cluster: &mut Cluster, text: &str, source: &str) -> Result<(), InputError> {
    let name = source.to_lowercase();
    if text.trim().is_empty() {
        Err(InputError::new(source, "it is empty"))
    } else if name.ends_with(".xml") || text.trim_start().starts_with('<') {
        hadoop::read(cluster, text, source)
    } else if name.ends_with(".properties") || name.ends_with(".conf") {
        for (key, value) in properties(text, source)? {
            cluster.settings.give(&key, &value, source);
        }
        Ok(())
    } else {
        manifests::read(cluster, text, source)
    }
}
