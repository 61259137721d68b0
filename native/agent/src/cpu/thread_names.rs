//! What a thread's name says. The kernel keeps only its first 15 bytes.

use corefit_record::CpuKind;

/// Spark's task threads, and native threads that they start, which inherit the name.
pub const TASK_THREAD_NAME: &str = "Executor task l";

#[rustfmt::skip]
const GC: &[&str] = &[
    "GC Thread", "GC task thread", "G1 ", "Gang worker", "ParGC", "Concurrent Mark", "CMS ",
    "ZWorker", "ZDriver", "ZDirector", "ZStat", "ZUn", "XWorker", "XDriver", "XDirector", "XStat",
    "XUn", "RuntimeWorker", "Shenandoah", "StringDedup", "StrDedup",
    // Runs the whole of a Serial collection, and little else.
    "VM Thread",
];

const JIT: &[&str] = &["C1 Compiler", "C2 Compiler", "JVMCI", "Sweeper thread", "JIT "];

#[rustfmt::skip]
const NETWORK: &[&str] = &[
    "shuffle-", "rpc-", "netty-", "files-client", "block-transfer", "Block Transfer", "Block Fetch",
    "BlockManager", "block-manager", "dispatcher-", "map-output-", "IPC ", "globalEventExec",
];

#[rustfmt::skip]
const SERVICES: &[&str] = &[
    // The JVM's. "java" is the main thread.
    "java", "VM Periodic", "Reference Handl", "Finalizer", "Signal Dispatch", "Service Thread",
    "Monitor Deflati", "Notification Th", "Common-Cleaner", "Cleaner-", "Attach Listener",
    "Surrogate Locke", "process reaper", "DestroyJavaVM", "SIGTERM handler", "JFR ",
    // Spark's and Hadoop's.
    "executor-heartb", "driver-heartbea", "executor-metric", "executor-kill-", "Task reaper",
    "heartbeat-recei", "kill-executor", "spark-", "Spark", "dag-scheduler", "task-result-get",
    "task-starvation", "task-abort", "driver-revive", "context-cleaner", "element-trackin",
    "RemoteBlock-tem", "broadcast-excha", "Idle Worker Mon", "idle-worker-mon", "metrics-",
    "shutdown-hook", "CoarseGrainedEx", "stop-executor", "WorkerWatcher", "kubernetes-", "appclient-",
    "org.apache.hado", "LeaseRenewer", "Log4j2-",
];

/// `None` for a name that neither the JVM nor Spark gives to its own threads.
pub fn kind_of(name: &str) -> Option<CpuKind> {
    let tables = [
        (&["corefit-"][..], CpuKind::Agent),
        (GC, CpuKind::Gc),
        (JIT, CpuKind::Jit),
        (NETWORK, CpuKind::Network),
        (SERVICES, CpuKind::Services),
    ];
    let lists = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    tables.into_iter().find(|(prefixes, _)| lists(prefixes)).map(|(_, kind)| kind)
}
