//! An executor's cores, slots and OpenMP threads.

use corefit_run::summary::ResourceProfile;

use crate::inputs::Inputs;
use crate::size::counted;
use crate::{Aspect, Container, Deployment, Manager, NoteKind, Origin};

const EXECUTOR_CORES: &str = "spark.executor.cores";
const TASK_CPUS: &str = "spark.task.cpus";

pub(super) fn ask(
    inputs: &mut Inputs,
    deployment: &Deployment,
    profile: &ResourceProfile,
    container: &mut Container,
) {
    let (cores, source) = match profile.cores {
        Some(cores) => (cores, "the resource profile"),
        None => executor_cores(inputs, deployment),
    };
    let task_cpus =
        profile.task_cpus.filter(|cpus| *cpus > 0.0).unwrap_or_else(|| task_cpus(inputs));
    // Spark divides in nine decimals: 3 ÷ 0.1 is 30 slots, where floating point could give 29.
    let nanos = ((task_cpus * 1e9).round() as u64).max(1);
    let slots = u32::try_from(u64::from(cores) * 1_000_000_000 / nanos).unwrap_or(u32::MAX);
    container.cores = cores;
    container.task_cpus = Some(task_cpus);
    container.task_slots = Some(slots);
    container.omp_num_threads = omp_num_threads(inputs, cores, task_cpus);
    let cores_text = counted(cores, "core");
    if deployment.manager != Manager::Kubernetes {
        container.show(Aspect::Asks, format!("{cores_text} ({source})"));
    }
    let slots_text = counted(slots, "task slot");
    container
        .show(Aspect::Runs, format!("{slots_text} = {cores_text} ÷ {task_cpus} ({TASK_CPUS})"));
    if let Some(threads) = container.omp_num_threads.filter(|_| inputs.job.is_python()) {
        container.show(Aspect::Runs, format!("Python workers get OMP_NUM_THREADS={threads}"));
    }
    if slots == 0 {
        container.reject(format!(
            "No task fits an executor: {TASK_CPUS} is {task_cpus}, with {cores_text}. Raise \
             {EXECUTOR_CORES}."
        ));
    } else if f64::from(cores) - f64::from(slots) * task_cpus >= 1.0 {
        let text = format!(
            "{cores_text} are not a multiple of {TASK_CPUS} ({task_cpus}): the rest is asked for \
             and runs no task."
        );
        inputs.note(NoteKind::Risk, text);
    }
}

fn executor_cores(inputs: &mut Inputs, deployment: &Deployment) -> (u32, &'static str) {
    let manager = deployment.manager;
    let set = (manager != Manager::Local).then(|| inputs.whole(EXECUTOR_CORES, 1)).flatten();
    if let Some(cores) = set {
        return (cores, EXECUTOR_CORES);
    }
    let from_master = deployment.master_cores.filter(|_| !manager.has_containers());
    if let Some(cores) = from_master.filter(|_| manager == Manager::Local) {
        return (cores, "spark.master");
    }
    if let Some(cores) = inputs.job.logged_executors(0).and_then(|logged| logged.cores) {
        inputs.record("executor cores", &cores.to_string(), Origin::Logged, None);
        if manager.has_containers() && cores > 1 && !inputs.job.ran_on(manager) {
            let text = format!(
                "Executors are taken to keep their {cores} cores. On {} that needs \
                 {EXECUTOR_CORES}={cores}.",
                manager.name()
            );
            inputs.note(NoteKind::Assumed, text);
        }
        return (cores, "as its executors announced");
    }
    if manager.has_containers() {
        return (inputs.default(EXECUTOR_CORES, 1), EXECUTOR_CORES);
    }
    let Some(free) = from_master.or_else(|| Some(inputs.node_cores()?.max(1.0) as u32)) else {
        let text =
            "An executor takes every free core of its node. One is assumed: give --node-cores.";
        inputs.note(NoteKind::Assumed, text);
        inputs.record("node cores", "1", Origin::Assumed, None);
        return (1, "every free core of its node");
    };
    let most = (manager == Manager::Standalone).then(|| inputs.whole("spark.cores.max", 1));
    match most.flatten() {
        Some(most) if most < free => (most, "spark.cores.max"),
        _ => (free, "every free core of its node"),
    }
}

fn task_cpus(inputs: &mut Inputs) -> f64 {
    let fractions = inputs.version.has_fractional_task_cpus() || !inputs.is_given(TASK_CPUS);
    let cpus = inputs.read(TASK_CPUS, |text| match text.parse::<f64>() {
        Ok(cpus) if !(1e-9..=f64::from(i32::MAX)).contains(&cpus) => {
            Err("write a number above 0".to_owned())
        }
        Ok(cpus) if fractions || text.parse::<u32>().is_ok() => Ok(cpus),
        Ok(_) => Err("write a whole number, as fractions need Spark 4.3".to_owned()),
        Err(_) => Err("write a number, such as 2".to_owned()),
    });
    cpus.unwrap_or_else(|| inputs.default(TASK_CPUS, 1.0))
}

fn omp_num_threads(inputs: &mut Inputs, cores: u32, task_cpus: f64) -> Option<u32> {
    const KEY: &str = "spark.executorEnv.OMP_NUM_THREADS";
    if inputs.peek(KEY).is_some() {
        // Spark passes any text on, and OpenMP takes a list: one count for each level of nesting.
        return inputs.text(KEY)?.split(',').next()?.trim().parse().ok();
    }
    if inputs.version.at_least(3, 5) {
        return Some(task_cpus.ceil() as u32);
    }
    (inputs.version.at_least(3, 0) && inputs.peek(EXECUTOR_CORES).is_some()).then_some(cores)
}
