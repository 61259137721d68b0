//! The memory of the JVM's descendants, counting pages that forks share once.
//!
//! Proportional shares are slow to read. Between readings each one moves with the process's RSS.

use std::collections::BTreeMap;

use crate::cpu::processes::{Process, Processes, Role};
use crate::kernel::Pid;
use crate::kernel::procfs::{Proc, Status};

/// Changes under these leave the shares as good as they were.
const STEADY_FAULTS: u64 = 128;
const STEADY_BYTES: u64 = 512 << 10;

#[derive(Debug, Default)]
struct Child {
    status: Status,
    /// Its page faults and RSS when `status` was read, without which its memory cannot change.
    status_marks: Option<(u64, u64)>,
    /// The same when the shares were read.
    share_marks: Option<(u64, u64)>,
    /// The part of its anonymous and shared memory that is other processes' share.
    others_share_bytes: u64,
    highest_rss_bytes: u64,
}

impl Child {
    fn held_bytes(&self) -> u64 {
        self.status.anonymous_bytes + self.status.shared_bytes
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct ChildTotals {
    pub python_bytes: u64,
    pub other_bytes: u64,
    pub rss_bytes: u64,
    pub shared_bytes: u64,
    pub high_water_bytes: u64,
    pub spike_bytes: u64,
    pub python_address_space_bytes: Option<u64>,
}

#[derive(Debug, Default)]
pub struct ChildMemory {
    children: BTreeMap<Pid, Child>,
    /// Something has changed, come or gone since the shares were read.
    shares_are_stale: bool,
}

/// Until it calls exec, a child of the JVM shows the JVM's own pages.
pub fn with_own_memory(processes: &Processes) -> impl Iterator<Item = &Process> {
    let jvm = std::process::id();
    processes.living().filter(move |child| !(child.stat.is_bare_fork && child.stat.parent == jvm))
}

impl ChildMemory {
    pub fn refresh(&mut self, proc: &mut Proc, processes: &Processes) {
        let mut earlier = std::mem::take(&mut self.children);
        for process in with_own_memory(processes) {
            let mut child = earlier.remove(&process.pid).unwrap_or_else(|| {
                // A fork starts with its parent's pages, which the parent is already charged for.
                let parent = self.children.get(&process.stat.parent);
                let inherited = parent.filter(|_| process.stat.is_bare_fork).map(Child::held_bytes);
                let others_share_bytes = inherited.unwrap_or(0);
                Child { others_share_bytes, ..Child::default() }
            });
            let marks = (process.stat.page_faults, process.stat.rss_bytes);
            self.shares_are_stale |= child.share_marks.is_none_or(|(faults, rss_bytes)| {
                faults.abs_diff(marks.0) > STEADY_FAULTS
                    || rss_bytes.abs_diff(marks.1) > STEADY_BYTES
            });
            if child.status_marks != Some(marks) {
                let Some(status) = proc.status(process.pid) else { continue };
                child.status = status;
                child.status_marks = Some(marks);
                child.highest_rss_bytes = child.highest_rss_bytes.max(status.rss_bytes);
            }
            self.children.insert(process.pid, child);
        }
        self.shares_are_stale |= !earlier.is_empty();
    }

    pub fn shares_are_stale(&self) -> bool {
        self.shares_are_stale
    }

    /// All in one pass, because shares read at different times do not add up.
    pub fn read_shares(&mut self, proc: &mut Proc) {
        self.shares_are_stale = false;
        for (pid, child) in &mut self.children {
            child.share_marks = child.status_marks;
            // The status is read again, since the process has grown while others were read.
            if let Some(share_bytes) = proc.proportional_bytes(*pid)
                && let Some(status) = proc.status(*pid)
            {
                child.status = status;
                child.highest_rss_bytes = child.highest_rss_bytes.max(status.rss_bytes);
                child.others_share_bytes = child.held_bytes().saturating_sub(share_bytes);
            }
        }
    }

    pub fn totals(&self, processes: &Processes) -> ChildTotals {
        let mut totals = ChildTotals::default();
        for process in processes.living() {
            let Some(child) = self.children.get(&process.pid) else { continue };
            let status = child.status;
            let share_bytes = child.held_bytes().saturating_sub(child.others_share_bytes);
            if process.role == Role::Python {
                totals.python_bytes += share_bytes;
                let address_space = &mut totals.python_address_space_bytes;
                *address_space = (*address_space).max(Some(status.address_space_peak_bytes));
            } else {
                totals.other_bytes += share_bytes;
            }
            totals.rss_bytes += status.rss_bytes;
            totals.shared_bytes = totals.shared_bytes.max(status.shared_bytes);
            totals.high_water_bytes = totals.high_water_bytes.max(status.high_water_bytes);
            let spike_bytes = status.high_water_bytes.saturating_sub(child.highest_rss_bytes);
            totals.spike_bytes = totals.spike_bytes.max(spike_bytes);
        }
        totals
    }
}
