use super::*;
use crate::hooks::TaskIds;

const MS: u64 = NS_PER_MS;

fn clocks(at_ms: u64, cpu_ms: u64) -> Clocks {
    Clocks { at_ns: at_ms * MS, cpu_ns: cpu_ms * MS, wait_ns: Some(0) }
}

fn start(task_id: u64, tid: Pid, at_ms: u64) -> TaskStart {
    TaskStart { ids: TaskIds { task_id, ..TaskIds::default() }, tid, clocks: clocks(at_ms, 0) }
}

fn end(start: TaskStart, at_ms: u64, cpu_ms: u64) -> HookEvent {
    HookEvent::Ended { start, clocks: clocks(at_ms, cpu_ms), java_threads_created: 0 }
}

fn interval(from_ms: u64, to_ms: u64, python_ms: u64, jit_ms: u64) -> Interval {
    let mut cpu_ns = CpuByKind::default();
    cpu_ns[CpuKind::Python] = python_ms * MS;
    cpu_ns[CpuKind::Jit] = jit_ms * MS;
    Interval { from_ns: from_ms * MS, to_ns: to_ms * MS, cpu_ns, ..Interval::default() }
}

#[test]
fn a_lone_task_gets_all_python_and_only_the_jit_that_ran_beside_it() {
    let mut tasks = Tasks::new(0);
    tasks.accept(HookEvent::Started(start(1, 10, 100)));
    tasks.accept(end(start(1, 10, 100), 200, 5));
    let (records, work) = tasks.share(interval(0, 500, 90, 500), |_| Some(0));
    let cpu_us = records[0].cpu_us;
    assert_eq!(
        (cpu_us[CpuKind::TaskThreads], cpu_us[CpuKind::Python], cpu_us[CpuKind::Jit]),
        (5000, 90_000, 100_000)
    );
    assert!(!records[0].shared);
    assert_eq!((work.task_ns, work.own_cpu_ns, work.other_cpu_ns), (100 * MS, 95 * MS, 100 * MS));
}

#[test]
fn tasks_side_by_side_share_by_time_and_are_marked() {
    let mut tasks = Tasks::new(0);
    tasks.accept(HookEvent::Started(start(1, 10, 0)));
    tasks.accept(HookEvent::Started(start(2, 11, 0)));
    tasks.accept(end(start(2, 11, 0), 100, 0));
    let (short, _) = tasks.share(interval(0, 400, 500, 0), |_| Some(30 * MS));
    tasks.accept(end(start(1, 10, 0), 500, 40));
    let (long, work) = tasks.share(interval(400, 900, 100, 0), |_| Some(77 * MS));
    assert_eq!((short[0].cpu_us[CpuKind::Python], short[0].shared), (100_000, true));
    assert_eq!((long[0].cpu_us[CpuKind::Python], long[0].shared), (500_000, true));
    assert_eq!(long[0].cpu_us[CpuKind::TaskThreads], 40_000);
    assert_eq!(work.own_cpu_ns, 110 * MS);
}

#[test]
fn a_dropped_start_or_end_harms_no_other_task() {
    let mut tasks = Tasks::new(0);
    tasks.accept(HookEvent::Started(start(1, 10, 0)));
    tasks.accept(end(start(2, 10, 200), 300, 100));
    let (records, work) = tasks.share(interval(0, 500, 0, 0), |_| Some(0));
    assert_eq!(records.iter().map(|task| task.task_id).collect::<Vec<_>>(), [2]);
    assert_eq!(work.task_ns, 100 * MS);
    assert!(!tasks.ran_since_scan());
}

#[test]
fn a_task_running_at_the_stop_is_recorded_as_not_ended() {
    let mut tasks = Tasks::new(0);
    tasks.accept(HookEvent::Started(start(1, 10, 0)));
    tasks.share(interval(0, 500, 0, 0), |_| Some(450 * MS));
    let records = tasks.abandon(&mut |_| Some(clocks(500, 450)));
    assert_eq!((records[0].ended, records[0].run_us), (false, 500_000));
    assert_eq!(tasks.take_thread_windows()[0].own_cpu_ms, 450);
}

#[test]
fn a_task_thread_that_was_still_deserializing_is_not_a_started_thread() {
    let mut tasks = Tasks::new(0);
    tasks.accept(HookEvent::Started(start(1, 10, 0)));
    tasks.share(Interval { new_native_threads: vec![11, 12], ..interval(0, 500, 0, 0) }, |_| {
        Some(0)
    });
    tasks.accept(HookEvent::Started(start(2, 11, 600)));
    tasks.accept(end(start(1, 10, 0), 700, 0));
    let (records, _) = tasks.share(interval(500, 1000, 0, 0), |_| Some(0));
    assert_eq!(records[0].threads_started, 1);
}
