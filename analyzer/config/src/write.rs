//! One function for each form. Each writes the given settings and no others, and ends its lines.

use std::collections::BTreeMap;

use crate::Setting;
use crate::kubeflow::{DYNAMIC_ALLOCATION, annotation, typed_field};
use crate::quote::{double_quoted, property_key, property_value, shell_word, yaml_key};

/// `spark-defaults.conf`.
pub fn conf(settings: &[Setting]) -> String {
    let keys: Vec<String> = settings.iter().map(|(key, _)| property_key(key)).collect();
    let width = keys.iter().map(String::len).max().unwrap_or(0);
    let line = |(key, (_, value)): (&String, &Setting)| {
        format!("{key:width$} {}\n", property_value(value))
    };
    keys.iter().zip(settings).map(line).collect()
}

/// `spark-submit`'s flags, on one line.
pub fn submit(settings: &[Setting]) -> String {
    let flag = |(key, value): &Setting| format!("--conf {}", shell_word(&format!("{key}={value}")));
    let flags: Vec<String> = settings.iter().map(flag).collect();
    if flags.is_empty() { String::new() } else { flags.join(" ") + "\n" }
}

pub fn pyspark(settings: &[Setting]) -> String {
    let call = |(key, value): &Setting| {
        format!("    .config({}, {})\n", double_quoted(key), double_quoted(value))
    };
    let calls: String = settings.iter().map(call).collect();
    format!(
        "from pyspark.sql import SparkSession\n\n\
         spark = (\n    SparkSession.builder\n{calls}    .getOrCreate()\n)\n"
    )
}

/// The `spec` of Kubeflow's SparkApplication, which also serves as a merge patch.
pub fn spark_operator(settings: &[Setting]) -> String {
    let mut sections: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut annotations: BTreeMap<&str, String> = BTreeMap::new();
    for (key, value) in settings {
        if let Some((role, name)) = annotation(key) {
            *annotations.entry(role).or_default() +=
                &format!("\n      {}", conf_entry(name, value));
            continue;
        }
        // The job may have turned dynamic allocation on in `sparkConf`, which idles those fields.
        let (section, line) = match typed_field(key).filter(|f| f.section != DYNAMIC_ALLOCATION) {
            Some(field) => {
                (field.section, format!("{}: {}", field.name, scalar(value, field.is_integer)))
            }
            None => ("sparkConf", conf_entry(key, value)),
        };
        sections.entry(section).or_default().push(line);
    }
    for (role, lines) in annotations {
        sections.entry(role).or_default().push(format!("annotations:{lines}"));
    }
    spec(&sections)
}

/// The `spec` of the Apache operator's SparkApplication.
pub fn apache_operator(settings: &[Setting]) -> String {
    let mut sections: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (key, value) in settings {
        sections.entry("sparkConf").or_default().push(conf_entry(key, value));
    }
    spec(&sections)
}

fn conf_entry(key: &str, value: &str) -> String {
    format!("{}: {}", yaml_key(key), double_quoted(value))
}

fn spec(sections: &BTreeMap<&str, Vec<String>>) -> String {
    if sections.is_empty() {
        return "spec: {}\n".to_owned();
    }
    let section =
        |(name, lines): (&&str, &Vec<String>)| format!("  {name}:\n    {}\n", lines.join("\n    "));
    format!("spec:\n{}", sections.iter().map(section).collect::<String>())
}

/// A YAML or JSON value.
pub(crate) fn scalar(value: &str, as_integer: bool) -> String {
    match value.parse::<u32>() {
        Ok(number) if as_integer => number.to_string(),
        _ => double_quoted(value),
    }
}

/// A paragraph to run before the Spark interpreter starts.
pub fn zeppelin(settings: &[Setting]) -> String {
    format!("%spark.conf\n{}", conf(settings))
}

/// The body of a request for a Livy session or batch, or of sparkmagic's `%%configure`.
pub fn livy(settings: &[Setting]) -> String {
    let (mut fields, mut others) = (Vec::new(), Vec::new());
    for (key, value) in settings {
        let (name, is_integer) = match key.as_str() {
            "spark.driver.memory" => ("driverMemory", false),
            "spark.driver.cores" => ("driverCores", true),
            "spark.executor.memory" => ("executorMemory", false),
            "spark.executor.cores" => ("executorCores", true),
            "spark.executor.instances" => ("numExecutors", true),
            _ => {
                others.push(member(key, value));
                continue;
            }
        };
        fields.push(format!("\"{name}\": {}", scalar(value, is_integer)));
    }
    if !others.is_empty() {
        fields.push(format!("\"conf\": {}", object(&others, "  ")));
    }
    object(&fields, "") + "\n"
}

/// The list that `aws emr create-cluster --configurations` takes.
pub fn emr(settings: &[Setting]) -> String {
    let properties: Vec<String> = settings.iter().map(|(key, value)| member(key, value)).collect();
    let members = [
        member("Classification", "spark-defaults"),
        format!("\"Properties\": {}", object(&properties, "    ")),
    ];
    format!("[\n  {}\n]\n", object(&members, "  "))
}

fn member(key: &str, value: &str) -> String {
    format!("{}: {}", double_quoted(key), double_quoted(value))
}

/// Members stay in the order given, which `serde_json`'s maps would sort.
fn object(members: &[String], indent: &str) -> String {
    if members.is_empty() {
        return "{}".to_owned();
    }
    format!("{{\n{indent}  {}\n{indent}}}", members.join(&format!(",\n{indent}  ")))
}

/// The flag for `gcloud dataproc clusters create`.
pub fn dataproc(settings: &[Setting]) -> String {
    gcloud_properties(settings, "spark:")
}

/// The flag for `gcloud dataproc jobs submit` and `batches submit`.
pub fn dataproc_job(settings: &[Setting]) -> String {
    gcloud_properties(settings, "")
}

fn gcloud_properties(settings: &[Setting], prefix: &str) -> String {
    let pairs: Vec<String> =
        settings.iter().map(|(key, value)| format!("{prefix}{key}={value}")).collect();
    if pairs.is_empty() {
        return String::new();
    }
    // gcloud has no escape for a comma, but takes any other separator between two carets.
    let is_free = |separator: &String| !pairs.iter().any(|pair| pair.contains(separator));
    let others = (0..).map(|number| format!("#{number};"));
    let mut separators = [",", "#"].map(str::to_owned).into_iter().chain(others);
    let separator = separators.find(is_free).expect("the pairs hold only so many separators");
    let declaration = if separator == "," { String::new() } else { format!("^{separator}^") };
    format!("--properties {}\n", shell_word(&(declaration + &pairs.join(&separator))))
}
