//! The process tree's CPU as one account: threads, descendants and what only the cgroup saw.

use std::path::Path;

use corefit_record::{CpuByKind, CpuKind, CpuSource, Steal, Throttling};

use crate::cpu::HighWater;
use crate::cpu::cgroup_surplus::CgroupSurplus;
use crate::cpu::processes::{Processes, Role};
use crate::cpu::tasks::Interval;
use crate::cpu::threads::Threads;
use crate::kernel::cgroup::Cgroup;
use crate::kernel::procfs::Proc;
use crate::kernel::{NS_PER_MS, Pid, clock};

pub struct CpuMeter {
    pub pid: Pid,
    pub proc: Proc,
    pub proc_is_readable: bool,
    pub cgroup: Cgroup,
    pub threads: Threads,
    pub processes: Processes,
    pub surplus: CgroupSurplus,
    /// Python's once a daemon that discards its workers' totals has been seen.
    surplus_kind: CpuKind,
    tree_ns: u64,
    scanned_outside_jvm: [HighWater; CpuKind::ALL.len()],
    scanned_at_ns: u64,
    exits_at_scan: u32,
    pub discarded_exits: u32,
    pub core_wait_ns: Option<u64>,
    /// The cgroup's counters when they were last read, and their growth since the start.
    throttling_read: Option<Throttling>,
    pub throttling: Option<Throttling>,
    steal_read: Option<Steal>,
    pub knows_limits: bool,
    pub most_threads: Option<u32>,
}

impl CpuMeter {
    /// `root` is `/`, except in tests.
    pub fn new(root: &str, now_ns: u64) -> Self {
        let pid = std::process::id();
        let mut proc = Proc::new(&format!("{root}proc"));
        let proc_is_readable = proc.shows_this_process();
        if !proc_is_readable {
            proc = Proc::new("/dev/null");
        }
        Self {
            pid,
            proc_is_readable,
            cgroup: Cgroup::find(Path::new(root)),
            threads: Threads::new(pid),
            processes: Processes::new(pid, &mut proc),
            surplus: CgroupSurplus::new(&mut proc, pid),
            surplus_kind: CpuKind::Unclassified,
            tree_ns: 0,
            scanned_outside_jvm: Default::default(),
            scanned_at_ns: now_ns,
            exits_at_scan: 0,
            discarded_exits: 0,
            core_wait_ns: proc.schedstat(pid, pid).map(|_| 0),
            throttling_read: None,
            throttling: None,
            steal_read: None,
            knows_limits: false,
            most_threads: None,
            proc,
        }
    }

    /// Reads process totals only, and returns the CPU used so far.
    pub fn tick(&mut self, task_tids: impl Iterator<Item = Pid>) -> u64 {
        self.processes.tick(&mut self.proc, task_tids);
        let jvm_ns = clock::process_cpu_ns(self.pid).unwrap_or(0);
        self.tree_ns = jvm_ns + self.processes.totals_ns().total();
        self.surplus.tick(&self.cgroup, self.tree_ns);
        self.tree_ns + self.surplus.total_ns()
    }

    /// Looks at every thread. Call it just after a tick.
    pub fn scan(&mut self, now_ns: u64, tasks_ran: bool) -> Interval {
        let threads = self.threads.scan(&mut self.proc, tasks_ran);
        let children = self.processes.scan(&mut self.proc, &threads.ran);
        self.check_cgroup();
        if let Some(wait_ns) = &mut self.core_wait_ns {
            *wait_ns += threads.wait_ns + children.wait_ns;
        }
        let alive = self.proc_is_readable.then_some(threads.alive + children.alive);
        self.most_threads = self.most_threads.max(alive);

        let outside_ns = self.outside_jvm_ns();
        let mut cpu_ns = threads.cpu_ns;
        cpu_ns += CpuByKind::from_fn(|kind| {
            self.scanned_outside_jvm[kind as usize].gain(outside_ns[kind])
        });
        Interval {
            from_ns: std::mem::replace(&mut self.scanned_at_ns, now_ns),
            to_ns: now_ns,
            cpu_ns,
            helpers: threads.helpers + children,
            throttled_ns: self.newly_throttled_ns(),
            new_native_threads: threads.new_native,
        }
    }

    fn check_cgroup(&mut self) {
        let was_in_use = self.surplus.is_in_use();
        let members = self.cgroup.cpu_members().filter(|members| self.are_ours(members));
        self.surplus.check(&self.cgroup, members, self.tree_ns);
        let exits = self.processes.discarded_exits();
        let new_exits = exits - std::mem::replace(&mut self.exits_at_scan, exits);
        if !(was_in_use && self.surplus.is_in_use()) {
            self.discarded_exits += new_exits;
        }
        if self.processes.living().any(|it| it.role == Role::Python && it.stat.ignores_sigchld) {
            self.surplus_kind = CpuKind::Python;
        }
    }

    /// Whether a cgroup with these members holds nothing but the executor.
    pub fn are_ours(&mut self, members: &[Pid]) -> bool {
        self.proc_is_readable && self.surplus.are_ours(members, &mut self.processes, &mut self.proc)
    }

    fn newly_throttled_ns(&mut self) -> Option<u64> {
        let Some(now) = self.cgroup.throttling() else { return self.knows_limits.then_some(0) };
        let before = self.throttling_read.replace(now).unwrap_or(now);
        let throttled_ms = now.throttled_ms.saturating_sub(before.throttled_ms);
        let total = self.throttling.get_or_insert_default();
        total.periods += now.periods.saturating_sub(before.periods);
        total.throttled_periods += now.throttled_periods.saturating_sub(before.throttled_periods);
        total.throttled_ms += throttled_ms;
        Some(throttled_ms * NS_PER_MS)
    }

    /// The machine's, since the previous call.
    pub fn take_steal(&mut self) -> Option<Steal> {
        let before = std::mem::replace(&mut self.steal_read, self.proc.steal())?;
        let now = self.steal_read?;
        // Counters can run backwards when a virtual machine moves to another host.
        Some(Steal {
            stolen_ms: now.stolen_ms.checked_sub(before.stolen_ms)?,
            busy_ms: now.busy_ms.checked_sub(before.busy_ms)?,
        })
    }

    fn outside_jvm_ns(&self) -> CpuByKind {
        let mut totals_ns = self.processes.totals_ns();
        totals_ns[self.surplus_kind] += self.surplus.total_ns();
        totals_ns
    }

    /// As of the last scan.
    pub fn totals_ns(&self) -> CpuByKind {
        let mut totals_ns = self.threads.totals_ns();
        totals_ns += self.outside_jvm_ns();
        totals_ns
    }

    pub fn source(&self) -> CpuSource {
        match (self.proc_is_readable, self.surplus.is_in_use()) {
            (false, _) => CpuSource::JvmOnly,
            (true, true) => CpuSource::Cgroup,
            (true, false) => CpuSource::Processes,
        }
    }
}
