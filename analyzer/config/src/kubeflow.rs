//! The typed fields of Kubeflow's SparkApplication, which beat its `sparkConf`.

pub struct TypedField {
    /// The mapping under `spec` that holds it.
    pub section: &'static str,
    pub name: &'static str,
    /// The resource's schema refuses a string here.
    pub is_integer: bool,
}

/// The operator passes these fields on only while the section's `enabled` is true.
pub const DYNAMIC_ALLOCATION: &str = "dynamicAllocation";

pub fn typed_field(key: &str) -> Option<TypedField> {
    let key = key.strip_prefix("spark.")?;
    let (on_pod, key) = key.strip_prefix("kubernetes.").map_or((false, key), |rest| (true, rest));
    let (section, rest) = key.split_once('.')?;
    let section = ["driver", "executor", DYNAMIC_ALLOCATION].into_iter().find(|s| *s == section)?;
    let (name, is_integer) = match (section, on_pod, rest) {
        (DYNAMIC_ALLOCATION, false, "initialExecutors") => ("initialExecutors", true),
        (DYNAMIC_ALLOCATION, false, "minExecutors") => ("minExecutors", true),
        (DYNAMIC_ALLOCATION, false, "maxExecutors") => ("maxExecutors", true),
        (DYNAMIC_ALLOCATION, ..) => return None,
        ("executor", false, "instances") => ("instances", true),
        (_, false, "cores") => ("cores", true),
        (_, false, "memory") => ("memory", false),
        (_, false, "memoryOverhead") => ("memoryOverhead", false),
        (_, false, "extraJavaOptions") => ("javaOptions", false),
        (_, true, "request.cores") => ("coreRequest", false),
        (_, true, "limit.cores") => ("coreLimit", false),
        _ => return None,
    };
    Some(TypedField { section, name, is_integer })
}

/// The pod, and the name of the annotation on it, that the key sets.
pub fn annotation(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("spark.kubernetes.")?.split_once(".annotation.")
}
