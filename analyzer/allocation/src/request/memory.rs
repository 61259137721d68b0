//! Heap, overhead, off-heap and Python memory.

use corefit_run::summary::ResourceProfile;

use crate::inputs::Inputs;
use crate::size::MIB;
use crate::{Aspect, Container, DeployMode, Deployment, Language, Manager, NoteKind, Origin, Role};

const MIN_OVERHEAD_MIB: u64 = 384;
/// Spark keeps 300 MiB of the heap for itself, and wants half as much again.
const MIN_HEAP_MIB: u64 = 450;
const PYSPARK_MEMORY: &str = "spark.executor.pyspark.memory";
const EMR_FACTOR: &str = "spark.yarn.executor.memoryOverheadFactor";
const FROM_PROFILE: &str = "the resource profile";

/// An amount, and the setting or sum behind it.
type Term = (u64, String);

pub(super) fn ask(
    inputs: &mut Inputs,
    deployment: &Deployment,
    profile: &ResourceProfile,
    container: &mut Container,
) {
    let named = |mib: Option<u64>| mib.map(|mib| (mib, FROM_PROFILE.to_owned()));
    let default_heap = heap(inputs, deployment, container.role);
    // A profile's larger heap does not raise the overhead that it leaves unnamed.
    let overhead = named(profile.overhead_mib)
        .unwrap_or_else(|| overhead(inputs, deployment, container.role, default_heap.0));
    let heap = named(profile.heap_mib).unwrap_or(default_heap);
    (container.heap_mib, container.overhead_mib) = (heap.0, overhead.0);
    check_heap(inputs, container, &heap.1);
    let mut terms = vec![("heap", heap), ("overhead", overhead)];
    if container.role == Role::Executor {
        if let Some(term) = off_heap(inputs, deployment, profile, container) {
            container.off_heap_mib = term.0;
            terms.push(("off-heap", term));
        }
        let python = named(profile.pyspark_mib)
            .or_else(|| Some((inputs.mib(PYSPARK_MEMORY)?, PYSPARK_MEMORY.to_owned())));
        if let Some(term) = python.filter(|_| counts_python(inputs, deployment)) {
            container.python_mib = term.0;
            terms.push(("Python", term));
        }
    }
    container.requested_mib = container.total_mib();
    container.granted_mib = container.total_mib();
    show_sum(container, &terms);
}

fn show_sum(container: &mut Container, terms: &[(&str, Term)]) {
    let parts: Vec<String> = terms.iter().map(|(name, (mib, _))| format!("{mib} {name}")).collect();
    let sum = format!("{} MiB = {}", container.total_mib(), parts.join(" + "));
    let line = match (container.placed, container.hypothetical) {
        (true, false) => sum,
        (true, true) => format!("the heap alone; in a container it would be {sum}"),
        (false, _) => format!("nothing: it runs where it is started; in a container, {sum}"),
    };
    container.show(Aspect::Asks, line);
    for (name, (mib, reason)) in terms {
        container.show(Aspect::Asks, format!("{name} {mib}: {reason}"));
    }
}

fn heap(inputs: &mut Inputs, deployment: &Deployment, role: Role) -> Term {
    // In local mode tasks run in the driver's JVM.
    let role = if deployment.manager == Manager::Local { Role::Driver } else { role };
    let key = format!("spark.{}.memory", role.key());
    let in_bytes = role == Role::Executor && deployment.manager == Manager::Standalone;
    let mib = inputs.size_mib(&key, if in_bytes { 1 } else { MIB }).unwrap_or_else(|| {
        let (text, mib) = if role == Role::Am { ("512m", 512) } else { ("1g", 1024) };
        inputs.default(&key, text);
        mib
    });
    (mib, key)
}

fn check_heap(inputs: &mut Inputs, container: &mut Container, key: &str) {
    let testing = inputs.peek("spark.testing").or(inputs.peek("spark.testing.reservedMemory"));
    // The driver checks this key as bytes, though YARN and Kubernetes are asked for as many MiB.
    let bare = inputs.peek_value(key).and_then(|text| text.parse::<u64>().ok());
    if let Some(number) = bare.filter(|bytes| *bytes < MIN_HEAP_MIB * MIB)
        && key == "spark.executor.memory"
        && inputs.is_given(key)
        && testing.is_none()
    {
        return container.reject(format!(
            "The driver takes {key}={number} for bytes, and does not start: write {number}m."
        ));
    }
    if container.heap_mib >= MIN_HEAP_MIB || container.role == Role::Am || testing.is_some() {
        return;
    }
    let text = format!(
        "Spark does not start with a heap of {} MiB: raise {key} to {MIN_HEAP_MIB}m or more.",
        container.heap_mib
    );
    // A driver does get its container, and only then stops.
    match container.role {
        Role::Executor => container.reject(text),
        _ => inputs.note(NoteKind::Risk, text),
    }
}

fn overhead(inputs: &mut Inputs, deployment: &Deployment, role: Role, heap_mib: u64) -> Term {
    let name = role.key();
    for key in [format!("spark.{name}.memoryOverhead"), format!("spark.yarn.{name}.memoryOverhead")]
    {
        if let Some(mib) = inputs.mib(&key) {
            return (mib, key);
        }
    }
    let (factor, factor_source) = factor(inputs, deployment, role);
    let minimum_key = format!("spark.{name}.minMemoryOverhead");
    let minimum = (role != Role::Am && deployment.version.at_least(4, 0))
        .then(|| inputs.mib(&minimum_key))
        .flatten();
    let minimum_source = if minimum.is_some() { &minimum_key } else { "Spark's minimum" };
    let minimum = minimum.unwrap_or(MIN_OVERHEAD_MIB);
    // Spark casts the product to a 32-bit integer.
    let share = u64::from(((factor * heap_mib as f64) as i32).unsigned_abs());
    let product = format!("{factor} × {heap_mib}");
    if share >= minimum {
        (share, format!("{product}, rounded down ({factor_source})"))
    } else {
        (minimum, format!("{minimum_source}, as {product} is only {share} ({factor_source})"))
    }
}

fn factor(inputs: &mut Inputs, deployment: &Deployment, role: Role) -> (f64, String) {
    if role == Role::Am {
        return (0.1, "a fixed factor".to_owned());
    }
    let own_key = format!("spark.{}.memoryOverheadFactor", role.key());
    let has_own_key = deployment.version.at_least(3, 3);
    let on_kubernetes = deployment.manager == Manager::Kubernetes && inputs.version.at_least(2, 4);
    let on_emr = role == Role::Executor && deployment.manager == Manager::Yarn && is_emr(inputs);
    let keys = [
        (own_key.as_str(), has_own_key),
        ("spark.kubernetes.memoryOverheadFactor", on_kubernetes),
        (EMR_FACTOR, on_emr),
    ];
    for (key, _) in keys.into_iter().filter(|(_, applies)| *applies) {
        if let Some(factor) = inputs.factor(key) {
            return (factor, key.to_owned());
        }
    }
    let non_jvm = matches!(inputs.job.language, Some((Language::Python | Language::R, _)));
    if on_emr {
        (inputs.default(EMR_FACTOR, 0.1875), "EMR's default factor".to_owned())
    } else if on_kubernetes && non_jvm && deployment.mode == DeployMode::Cluster {
        inputs.default("spark.kubernetes.memoryOverheadFactor", 0.4);
        (0.4, "the default factor for Python and R in cluster mode".to_owned())
    } else if has_own_key {
        (inputs.default(&own_key, 0.1), own_key)
    } else {
        (0.1, "the default factor".to_owned())
    }
}

fn is_emr(inputs: &mut Inputs) -> bool {
    if let Some(vendor) = inputs.text("vendor") {
        return vendor.eq_ignore_ascii_case("emr");
    }
    let logged = inputs.job.log.as_ref().map(|log| log.is_emr);
    if logged == Some(true) {
        inputs.record("vendor", "emr", Origin::Logged, None);
        return true;
    }
    // Without a log, EMR's own key is the only sign.
    let likely = logged.is_none() && inputs.peek(EMR_FACTOR).is_some();
    if likely {
        inputs.record("vendor", "emr", Origin::Assumed, Some("its overhead factor is set"));
    }
    likely
}

fn off_heap(
    inputs: &mut Inputs,
    deployment: &Deployment,
    profile: &ResourceProfile,
    container: &mut Container,
) -> Option<Term> {
    const SIZE: &str = "spark.memory.offHeap.size";
    if inputs.flag("spark.memory.offHeap.enabled") != Some(true) {
        return None;
    }
    let size_mib = inputs.size_mib(SIZE, 1);
    let withheld = inputs.peek(SIZE).is_some() && size_mib.is_none();
    let (mib, source) =
        profile.off_heap_mib.map_or((size_mib.unwrap_or(0), SIZE), |mib| (mib, FROM_PROFILE));
    if mib == 0 && !withheld {
        container.reject(format!(
            "Off-heap memory is enabled with under 1 MiB: set {SIZE}, with a unit (a bare number \
             counts bytes)."
        ));
    }
    let since_minor = if deployment.manager == Manager::Kubernetes { 1 } else { 0 };
    if deployment.manager.has_containers() && !deployment.version.at_least(3, since_minor) {
        let text = format!(
            "Spark {} does not add {SIZE} to its request: the overhead has to cover those {mib} MiB.",
            deployment.version
        );
        inputs.note(NoteKind::Risk, text);
        return None;
    }
    Some((mib, source.to_owned()))
}

fn counts_python(inputs: &mut Inputs, deployment: &Deployment) -> bool {
    const RESOURCE_TYPE: &str = "spark.kubernetes.resource.type";
    let job = inputs.job;
    // spark-submit writes these keys, so a log from the same manager has the last word.
    let submitted_as_python = job.is_python() && !job.ran_on(deployment.manager);
    let counts = match deployment.manager {
        _ if !deployment.version.at_least(2, 4) => return false,
        Manager::Yarn => submitted_as_python || inputs.flag("spark.yarn.isPython") == Some(true),
        Manager::Kubernetes => match (deployment.mode, job.language) {
            (DeployMode::Cluster, Some(_)) if !job.ran_on(Manager::Kubernetes) => job.is_python(),
            _ => inputs.text(RESOURCE_TYPE).as_deref() == Some("python"),
        },
        Manager::Standalone | Manager::Local => job.is_python(),
    };
    if !counts && deployment.manager.has_containers() {
        let switch = match deployment.manager {
            Manager::Yarn => "spark.yarn.isPython=true".to_owned(),
            _ => format!("{RESOURCE_TYPE}=python"),
        };
        let text = format!(
            "{PYSPARK_MEMORY} is not added to the request, so Python workers live on the \
             overhead. It is added only with {switch}."
        );
        inputs.note(NoteKind::Ignored, text);
    }
    counts
}

pub(super) fn limit_python_workers(
    inputs: &mut Inputs,
    profile: &ResourceProfile,
    container: &mut Container,
) {
    let amount = profile.pyspark_mib.or_else(|| inputs.mib(PYSPARK_MEMORY));
    let Some(mib) = amount.filter(|mib| *mib > 0 && inputs.version.at_least(2, 4)) else { return };
    let (workers, unit) = match container.task_slots {
        Some(slots) if inputs.version.at_least(4, 3) => (slots, "slots"),
        _ => (container.cores, "cores"),
    };
    let limit_mib = mib / u64::from(workers.max(1));
    container.python_worker_limit_mib = Some(limit_mib);
    let text = format!(
        "each Python worker may map {limit_mib} MiB of address space = {mib} ÷ {workers} {unit}"
    );
    container.show(Aspect::Enforces, text);
}
