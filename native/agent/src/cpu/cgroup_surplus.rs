//! CPU that only the cgroup saw.
//!
//! PySpark's daemon ignores SIGCHLD, so the kernel discards the total of a worker that exits. A
//! cgroup still counts it, and can be believed while it holds nothing but the executor.

use super::processes::Processes;
use crate::kernel::cgroup::Cgroup;
use crate::kernel::procfs::Proc;
use crate::kernel::{Pid, clock};

pub struct CgroupSurplus {
    /// The JVM's parent and its parents: `tini` in a pod, a shell under YARN.
    ancestors: Vec<Pid>,
    /// Those of them that are in the cgroup, whose CPU is taken out.
    launchers: Vec<Pid>,
    /// The cgroup's lead over the processes when it was last found to hold nothing else.
    checked_lead_ns: Option<i64>,
    /// Signed, because a process that is found late takes its CPU back.
    confirmed_ns: i64,
    unconfirmed_ns: i64,
}

impl CgroupSurplus {
    pub fn new(proc: &mut Proc, pid: Pid) -> Self {
        let parent_of = |pid: &Pid| proc.stat(*pid).map(|stat| stat.parent).filter(|pid| *pid > 0);
        Self {
            ancestors: std::iter::successors(Some(pid), parent_of).skip(1).take(64).collect(),
            launchers: Vec::new(),
            checked_lead_ns: None,
            confirmed_ns: 0,
            unconfirmed_ns: 0,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.checked_lead_ns.is_some()
    }

    pub fn total_ns(&self) -> u64 {
        (self.confirmed_ns + self.unconfirmed_ns).max(0) as u64
    }

    /// Whether `members` are only the JVM, its descendants and its ancestors.
    pub fn are_ours(&self, members: &[Pid], processes: &mut Processes, proc: &mut Proc) -> bool {
        // A member from another PID namespace is listed as 0.
        members
            .iter()
            .all(|pid| *pid != 0 && (self.ancestors.contains(pid) || processes.claims(proc, *pid)))
    }

    fn lead_ns(&self, cgroup: &Cgroup, tree_ns: u64) -> Option<i64> {
        let launchers = self.launchers.iter().map(|pid| clock::process_cpu_ns(*pid));
        let launchers_ns: u64 = launchers.sum::<Option<u64>>()?;
        Some(cgroup.cpu_usage_ns()? as i64 - (tree_ns + launchers_ns) as i64)
    }

    /// `tree_ns` is the CPU of the JVM and its descendants, read just now.
    pub fn tick(&mut self, cgroup: &Cgroup, tree_ns: u64) {
        if let Some(checked_ns) = self.checked_lead_ns {
            let lead_ns = self.lead_ns(cgroup, tree_ns);
            self.unconfirmed_ns = lead_ns.map_or(0, |lead_ns| lead_ns - checked_ns);
        }
    }

    /// Keeps what the ticks since the previous check found, if the cgroup is still ours alone.
    pub fn check(&mut self, cgroup: &Cgroup, members_if_ours: Option<Vec<Pid>>, tree_ns: u64) {
        let found_ns = std::mem::take(&mut self.unconfirmed_ns);
        let Some(mut launchers) = members_if_ours else {
            self.checked_lead_ns = None;
            return;
        };
        launchers.retain(|pid| self.ancestors.contains(pid));
        launchers.sort_unstable();
        match &mut self.checked_lead_ns {
            Some(checked_ns) if launchers == self.launchers => {
                self.confirmed_ns += found_ns;
                *checked_ns += found_ns;
            }
            _ => {
                self.launchers = launchers;
                self.checked_lead_ns = self.lead_ns(cgroup, tree_ns);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::file_tree;

    #[test]
    fn only_time_in_a_cgroup_of_our_own_is_kept() {
        let root = file_tree(&[
            ("proc/self/cgroup", "1:cpuacct:/\n"),
            ("proc/self/mountinfo", "1 0 0:1 / /cg rw - cgroup none rw,cpuacct\n"),
            ("cg/cpuacct.usage", "1000"),
        ]);
        let cgroup = Cgroup::find(root.path());
        let use_up_to =
            |ns: &str| std::fs::write(root.path().join("cg/cpuacct.usage"), ns).unwrap();
        let mut surplus = CgroupSurplus::new(&mut Proc::new("/nonexistent"), 7);

        surplus.check(&cgroup, Some(vec![7]), 400);
        use_up_to("1500");
        surplus.tick(&cgroup, 700);
        surplus.check(&cgroup, Some(vec![7]), 700);
        assert_eq!((surplus.total_ns(), surplus.is_in_use()), (200, true));

        use_up_to("9000");
        surplus.tick(&cgroup, 800);
        surplus.check(&cgroup, None, 800);
        assert_eq!((surplus.total_ns(), surplus.is_in_use()), (200, false));
    }
}
