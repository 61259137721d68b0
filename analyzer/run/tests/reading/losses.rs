//! Why executors went, in the words of each cluster manager.

use corefit_run::summary::ExhaustedMemory::{Container, Heap, Virtual};
use corefit_run::summary::LossCause::{self, Deliberate, Eviction, Memory, Preemption, Unknown};

use crate::read;
use crate::text::{Task, executor_removed, log_of};

fn cause(lines: &str) -> LossCause {
    read(log_of(lines)).executors[0].loss.as_ref().unwrap().cause
}

#[test]
fn each_loss_is_classed() {
    for (expected, reason) in [
        (Memory(Container), "Container killed by YARN for exceeding physical memory limits."),
        (Memory(Container), "Container marked as failed: c_1. Exit status: -104. Diagnostics:"),
        (Memory(Container), "exited with exit code 137.\n\t termination reason: OOMKilled"),
        (Memory(Virtual), "Container killed by YARN for exceeding virtual memory limits."),
        (Memory(Heap), "Command exited with code 52"),
        (Preemption, "Container c_1 on host: node was preempted."),
        (Eviction, "The API gave the following brief reason: Evicted"),
        (Eviction, "Executor decommission."),
        (Deliberate, "Executor killed by driver."),
        (Deliberate, "Container c_1 exited from explicit termination request."),
        (Unknown, "Command exited with code 137"),
        (Unknown, "Command exited with code 521"),
        (Unknown, "Executor heartbeat timed out after 130000 ms"),
        (Unknown, ""),
    ] {
        assert_eq!(cause(&executor_removed("1", reason)), expected, "{reason}");
    }
}

#[test]
fn a_vague_removal_takes_its_cause_from_other_events() {
    let vague = executor_removed("1", "Executor Process Lost");
    let ended = |reason| Task { reason, metrics: None, ..Task::new(0) }.lines();
    let lost = ended(r#""Reason":"ExecutorLostFailure","Loss Reason":"reason: OOMKilled""#);
    let exhausted = ended(
        r#""Reason":"ExceptionFailure","Class Name":"java.lang.OutOfMemoryError","Description":"Java heap space""#,
    );
    assert_eq!(cause(&(lost + &vague)), Memory(Container));
    assert_eq!(cause(&(exhausted + &vague)), Memory(Heap));
    assert_eq!(cause(&(vague + &executor_removed("1", "was preempted"))), Preemption);
}
