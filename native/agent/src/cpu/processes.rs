//! The JVM's descendants, and their CPU whether they live or not.
//!
//! A living process has a clock. When it is reaped, the kernel adds its total to its parent's,
//! which also covers processes that were never seen. What was already counted from the clock is
//! held as a credit against that.

use std::collections::{BTreeMap, BTreeSet};

use corefit_record::{CpuByKind, CpuKind};

use super::HelperActivity;
use crate::kernel::procfs::{Proc, Schedstat, Stat};
use crate::kernel::{NS_PER_MS, Pid, clock};

/// `/proc` rounds user and system time down to ticks, so a credit may outlast its payment.
const ROUNDING_NS: u64 = 20 * NS_PER_MS;

/// A process that uses less in a tick has hardly grown, so its `stat` can wait for some ticks.
const DOZING_NS: u64 = 2 * NS_PER_MS;
const DOZING_TICKS: u8 = 10;

/// Up to this many new ids are looked at one by one, which is cheaper than asking every thread.
const MAX_NEW_PIDS: Pid = 64;
/// Scans ask every thread regardless this often, since a sandbox may fake the newest id.
const SCANS_PER_SEARCH: u32 = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Python,
    Other,
    /// An executor that the driver started, in `local-cluster` mode. It has its own agent.
    Executor,
}

/// The CPU of one process's reaped children.
#[derive(Debug, Default)]
struct Reaped {
    total_ns: u64,
    credit_ns: u64,
}

impl Reaped {
    /// Returns the part of the kernel's total that is new and was never counted.
    fn settle(&mut self, total_ns: u64) -> u64 {
        let gain_ns = total_ns.saturating_sub(self.total_ns);
        self.total_ns += gain_ns;
        let counted_ns = gain_ns.min(self.credit_ns);
        // A credit that is not paid now never will be: that child went to another reaper.
        self.credit_ns = (self.credit_ns - counted_ns).min(ROUNDING_NS);
        gain_ns - counted_ns
    }
}

#[derive(Debug)]
pub struct Process {
    pub pid: Pid,
    pub role: Role,
    pub stat: Stat,
    pub cpu_ns: u64,
    reaped: Reaped,
    ran_in_last_tick: bool,
    /// Ticks in which it ran since `stat` was read.
    unread_ticks: u8,
    /// It is new, or reaps children, so `stat` is read in each of this many ticks in which it runs.
    watched_ticks: u8,
    ran_since_scan: bool,
    threads: BTreeMap<Pid, Schedstat>,
}

pub struct Processes {
    pid: Pid,
    /// Parents come before their children.
    living: Vec<Process>,
    reaped: Reaped,
    totals_ns: CpuByKind,
    discarded_exits: u32,
    /// As of the tick before last, and of the last.
    newest_pids: [Option<Pid>; 2],
    scans_until_search: u32,
    /// The threads, each with its process, that have run since the last search.
    forkers: BTreeSet<(Pid, Pid)>,
    /// Processes known to be unrelated, where the kernel does not list children.
    strangers: Option<BTreeSet<Pid>>,
}

impl Processes {
    pub fn new(pid: Pid, proc: &mut Proc) -> Self {
        Self {
            pid,
            living: Vec::new(),
            reaped: Reaped::default(),
            totals_ns: CpuByKind::default(),
            discarded_exits: 0,
            newest_pids: [None; 2],
            scans_until_search: 0,
            forkers: BTreeSet::new(),
            strangers: proc.children(pid, pid).is_none().then(BTreeSet::new),
        }
    }

    pub fn totals_ns(&self) -> CpuByKind {
        self.totals_ns
    }

    /// Busy processes whose last moments nobody kept.
    pub fn discarded_exits(&self) -> u32 {
        self.discarded_exits
    }

    pub fn living(&self) -> impl Iterator<Item = &Process> {
        self.living.iter().filter(|process| process.role != Role::Executor)
    }

    fn get(&self, pid: Pid) -> Option<&Process> {
        self.living.iter().find(|process| process.pid == pid)
    }

    /// Takes `pid` in if it is a descendant. Returns false for a living process that is not.
    pub fn claims(&mut self, proc: &mut Proc, pid: Pid) -> bool {
        if pid == self.pid || self.get(pid).is_some() {
            return true;
        }
        let Some(stat) = proc.stat(pid) else { return clock::process_cpu_ns(pid).is_none() };
        if stat.parent <= 1 && stat.parent != self.pid || !self.claims(proc, stat.parent) {
            return false;
        }
        let parent_role = self.get(stat.parent).map(|parent| parent.role);
        self.living.push(Process {
            pid,
            role: role_of(proc, pid, &stat, parent_role),
            stat,
            cpu_ns: 0,
            reaped: Reaped::default(),
            ran_in_last_tick: true,
            unread_ticks: 0,
            watched_ticks: DOZING_TICKS,
            ran_since_scan: true,
            threads: BTreeMap::new(),
        });
        true
    }

    fn adopt_children(&mut self, proc: &mut Proc, pid: Pid, tid: Pid) {
        for child in proc.children(pid, tid).unwrap_or_default() {
            self.claims(proc, child);
        }
    }

    /// `None` if the ids handed out lately are unknown, or too many.
    fn claim_new_pids(&mut self, proc: &mut Proc) -> Option<()> {
        // Each id is tried in two ticks, because it is handed out before its process exists.
        let [oldest, previous] = self.newest_pids;
        let newest = proc.newest_pid();
        self.newest_pids = [previous, newest];
        let (oldest, newest) = (oldest?, newest?);
        newest.checked_sub(oldest).filter(|count| *count <= MAX_NEW_PIDS)?;
        // Threads, and processes that are gone already, have no process clock.
        for pid in (oldest + 1..=newest).filter(|pid| clock::process_cpu_ns(*pid).is_some()) {
            self.claims(proc, pid);
        }
        Some(())
    }

    /// Brings the totals up to date. `task_tids` are the JVM threads most likely to fork.
    pub fn tick(&mut self, proc: &mut Proc, task_tids: impl Iterator<Item = Pid>) {
        let must_ask_parents = self.claim_new_pids(proc).is_none();
        if must_ask_parents {
            self.scans_until_search = 0;
            task_tids.for_each(|tid| self.adopt_children(proc, self.pid, tid));
        }

        // Parents are read before children, so a total that includes a child finds that child gone.
        let reaped_ns = clock::reaped_children_cpu_ns().unwrap_or(0);
        let mut gone = Vec::new();
        let mut index = 0;
        while index < self.living.len() {
            if !self.refresh(proc, index) {
                gone.push(index);
            } else if must_ask_parents && self.living[index].ran_in_last_tick {
                let pid = self.living[index].pid;
                self.adopt_children(proc, pid, pid);
            }
            index += 1;
        }
        // Children first, so that credits pass up through parents that are gone too.
        gone.into_iter().rev().for_each(|index| self.bury(index));

        self.totals_ns[CpuKind::Children] += self.reaped.settle(reaped_ns);
        for process in self.living.iter_mut().filter(|process| process.ran_in_last_tick) {
            let unseen_ns = process.reaped.settle(process.stat.reaped_cpu_ns);
            if process.role != Role::Executor {
                self.totals_ns[CpuKind::Children] += unseen_ns;
            }
        }
    }

    /// Returns false if the process is gone.
    fn refresh(&mut self, proc: &mut Proc, index: usize) -> bool {
        let pid = self.living[index].pid;
        let is_parent = self.living[index..].iter().any(|other| other.stat.parent == pid);
        let process = &mut self.living[index];
        let Some(cpu_ns) = clock::process_cpu_ns(process.pid).filter(|ns| *ns >= process.cpu_ns)
        else {
            return false;
        };
        let used_ns = cpu_ns - process.cpu_ns;
        process.cpu_ns = cpu_ns;
        process.ran_in_last_tick = used_ns > 0;
        process.ran_since_scan |= used_ns > 0;
        // A process that did not run has not forked, reaped, called exec or grown.
        if used_ns > 0 {
            process.unread_ticks += 1;
            let is_lively = used_ns > DOZING_NS || is_parent || process.watched_ticks > 0;
            if is_lively || process.unread_ticks >= DOZING_TICKS {
                process.read_stat(proc);
            }
        }
        match process.role {
            Role::Python => self.totals_ns[CpuKind::Python] += used_ns,
            Role::Other => self.totals_ns[CpuKind::Children] += used_ns,
            Role::Executor => {}
        }
        true
    }

    fn bury(&mut self, index: usize) {
        let process = self.living.remove(index);
        let counted_ns = process.cpu_ns + process.reaped.total_ns + process.reaped.credit_ns;
        let parent = self.living.iter_mut().find(|parent| parent.pid == process.stat.parent);
        match parent {
            Some(parent) if !parent.stat.ignores_sigchld => parent.reaped.credit_ns += counted_ns,
            None if process.stat.parent == self.pid => self.reaped.credit_ns += counted_ns,
            _ => self.discarded_exits += u32::from(process.ran_in_last_tick),
        }
    }

    /// The slower look at every thread. `jvm_tids` are the JVM's threads that ran.
    pub fn scan(&mut self, proc: &mut Proc, jvm_tids: &[Pid]) -> HelperActivity {
        self.search_all_processes(proc);
        self.forkers.extend(jvm_tids.iter().map(|tid| (self.pid, *tid)));
        let mut activity = HelperActivity::default();
        for process in self.living.iter_mut().filter(|process| process.role != Role::Executor) {
            activity.alive += process.stat.threads;
            if std::mem::take(&mut process.ran_since_scan) {
                let (ran, wait_ns) = process.scan_threads(proc);
                activity.active += ran.len() as u32;
                activity.wait_ns += wait_ns;
                self.forkers.extend(ran.into_iter().map(|tid| (process.pid, tid)));
            }
        }
        self.scans_until_search = self.scans_until_search.checked_sub(1).unwrap_or_else(|| {
            // The first thread inherits the children of threads that exit.
            self.forkers.insert((self.pid, self.pid));
            for (pid, tid) in std::mem::take(&mut self.forkers) {
                self.adopt_children(proc, pid, tid);
            }
            SCANS_PER_SEARCH - 1
        });
        activity
    }

    fn search_all_processes(&mut self, proc: &mut Proc) {
        let Some(known) = self.strangers.take() else { return };
        let pids = proc.processes().unwrap_or_default().into_iter();
        let strangers = pids.filter(|pid| known.contains(pid) || !self.claims(proc, *pid));
        self.strangers = Some(strangers.collect());
    }
}

impl Process {
    fn read_stat(&mut self, proc: &mut Proc) {
        self.unread_ticks = 0;
        let Some(stat) = proc.stat(self.pid) else { return };
        let earlier = std::mem::replace(&mut self.stat, stat);
        let stat = &self.stat;
        let has_reaped = stat.reaped_cpu_ns > earlier.reaped_cpu_ns;
        self.watched_ticks =
            if has_reaped { DOZING_TICKS } else { self.watched_ticks.saturating_sub(1) };
        if (&stat.name, stat.is_bare_fork) != (&earlier.name, earlier.is_bare_fork)
            && !stat.is_bare_fork
            && self.role != Role::Executor
        {
            self.role = role_of(proc, self.pid, stat, None);
        }
    }

    /// Returns the threads that ran, and their wait for a core.
    fn scan_threads(&mut self, proc: &mut Proc) -> (Vec<Pid>, u64) {
        let listed = if self.stat.threads > 1 { proc.threads(self.pid) } else { None };
        let earlier = std::mem::take(&mut self.threads);
        let (mut ran, mut wait_ns) = (Vec::new(), 0);
        for tid in listed.unwrap_or_else(|| vec![self.pid]) {
            let Some(now) = proc.schedstat(self.pid, tid) else { continue };
            let before = earlier.get(&tid).copied().unwrap_or_default();
            ran.extend((now.cpu_ns > before.cpu_ns).then_some(tid));
            wait_ns += now.wait_ns.saturating_sub(before.wait_ns);
            self.threads.insert(tid, now);
        }
        // Without schedstat, only the process is known to have run.
        ran.extend(self.threads.is_empty().then_some(self.pid));
        (ran, wait_ns)
    }
}

/// The command line is read for this alone, and never recorded.
fn role_of(proc: &mut Proc, pid: Pid, stat: &Stat, parent_role: Option<Role>) -> Role {
    match parent_role {
        Some(role) if stat.is_bare_fork || role == Role::Executor => role,
        // Until exec, a child of the JVM shows the JVM's command line.
        None if stat.is_bare_fork => Role::Other,
        _ => role_of_command(&proc.read(format_args!("{pid}/cmdline")).unwrap_or_default()),
    }
}

fn role_of_command(command_line: &str) -> Role {
    let words = || command_line.split('\0');
    // Spark starts `python -m pyspark.daemon`, or the module that a setting names instead.
    let module = words().skip_while(|word| *word != "-m").nth(1).unwrap_or_default();
    if module.starts_with("pyspark.") || module.ends_with("daemon") {
        Role::Python
    } else if words().any(|word| word == "org.apache.spark.executor.CoarseGrainedExecutorBackend") {
        Role::Executor
    } else {
        Role::Other
    }
}

#[cfg(test)]
mod tests;
