use std::process::Command;
use std::time::Duration;

use super::*;

#[test]
fn a_credit_is_spent_once_and_then_lapses() {
    let mut reaped = Reaped { total_ns: 0, credit_ns: 700 * NS_PER_MS };
    assert_eq!(reaped.settle(1000 * NS_PER_MS), 300 * NS_PER_MS);
    reaped.credit_ns += 5000 * NS_PER_MS;
    assert_eq!(reaped.settle(1000 * NS_PER_MS), 0);
    assert_eq!(reaped.settle(2000 * NS_PER_MS), 1000 * NS_PER_MS - ROUNDING_NS);
}

#[test]
fn only_sparks_python_is_a_python_worker() {
    assert_eq!(role_of_command("python3\0-m\0pyspark.daemon\0pyspark.worker\0"), Role::Python);
    assert_eq!(role_of_command("python3\0-m\0rapids.daemon\0"), Role::Python);
    assert_eq!(role_of_command("python3\0filter.py\0"), Role::Other);
}

/// One test, because the kernel's total for reaped children is the whole test process's.
#[test]
fn nested_children_are_counted_once_with_and_without_the_children_file() {
    let script =
        "for i in 1 2 3; do sh -c 'i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done'; done";
    for lists_children in [true, false] {
        let mut proc = Proc::new("/proc");
        let mut processes = Processes::new(std::process::id(), &mut proc);
        processes.strangers = (!lists_children).then(BTreeSet::new);
        let mut child = Command::new("sh").args(["-c", script]).spawn().unwrap();
        let mut most_seen = 0;
        while child.try_wait().unwrap().is_none() {
            let tids = lists_children.then(clock::this_thread_id);
            processes.tick(&mut proc, tids.into_iter());
            processes.scan(&mut proc, tids.as_slice());
            most_seen = most_seen.max(processes.living().count());
            std::thread::sleep(Duration::from_millis(5));
        }
        processes.tick(&mut proc, std::iter::empty());
        let kernel_ns = clock::reaped_children_cpu_ns().unwrap();
        assert!(most_seen >= 2, "saw {most_seen} processes");
        assert!(processes.totals_ns()[CpuKind::Children].abs_diff(kernel_ns) <= ROUNDING_NS);
        assert_eq!((processes.living().count(), processes.discarded_exits()), (0, 0));
    }
}
