//! Clocks in nanoseconds. A CPU clock costs one system call and needs no open file.

use std::mem::MaybeUninit;

use super::Pid;

fn read_ns(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a live timespec, and an unknown clock only gives an error.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

pub fn now_ns() -> u64 {
    read_ns(libc::CLOCK_MONOTONIC).unwrap_or(0)
}

pub fn this_thread_cpu_ns() -> Option<u64> {
    read_ns(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The kernel's id for a scheduler CPU clock, as `clock_getcpuclockid` builds it.
fn cpu_clock(id: Pid, per_thread: bool) -> libc::clockid_t {
    const SCHEDULER_TIME: i32 = 2;
    const PER_THREAD: i32 = 4;
    (!(id as i32) << 3) | SCHEDULER_TIME | if per_thread { PER_THREAD } else { 0 }
}

/// A thread of this process. `None` once it has exited.
pub fn thread_cpu_ns(tid: Pid) -> Option<u64> {
    read_ns(cpu_clock(tid, true))
}

/// All threads of any process, exited ones included. `None` once it has been reaped.
pub fn process_cpu_ns(pid: Pid) -> Option<u64> {
    read_ns(cpu_clock(pid, false))
}

/// The children that this process has reaped, with theirs.
pub fn reaped_children_cpu_ns() -> Option<u64> {
    let mut usage = MaybeUninit::<libc::rusage>::uninit();
    // SAFETY: the pointer is to room for one rusage.
    if unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr()) } != 0 {
        return None;
    }
    // SAFETY: getrusage succeeded, so it filled the struct.
    let usage = unsafe { usage.assume_init() };
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    Some(ns(usage.ru_utime) + ns(usage.ru_stime))
}

pub fn this_thread_id() -> Pid {
    rustix::thread::gettid().as_raw_pid() as Pid
}
