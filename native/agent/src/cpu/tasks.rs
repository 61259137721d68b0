//! Divides each scan's CPU among the tasks that ran during it.

use corefit_record::{CpuByKind, CpuKind, Task, ThreadWindow};

use super::HelperActivity;
use super::windows::WindowGrid;
use crate::hooks::{Clocks, HookEvent, TaskStart};
use crate::kernel::{NS_PER_MS, Pid};

const THREAD_WINDOW_NS: u64 = 1000 * NS_PER_MS;

/// What the process tree did between two scans.
#[derive(Debug, Default)]
pub struct Interval {
    pub from_ns: u64,
    pub to_ns: u64,
    pub cpu_ns: CpuByKind,
    pub helpers: HelperActivity,
    /// `None` where there is no cgroup to ask.
    pub throttled_ns: Option<u64>,
    pub new_native_threads: Vec<Pid>,
}

#[derive(Debug, Default)]
struct OpenTask {
    start: TaskStart,
    end: Option<Clocks>,
    gridded_to_ns: u64,
    shared_to_ns: u64,
    cpu_ns: CpuByKind,
    shared: bool,
    helper_wait_ns: u64,
    throttled_ns: Option<u64>,
    active_thread_ns: u64,
    threads_alive: u32,
    java_threads: u32,
    native_threads: Vec<Pid>,
}

/// Sums over the time in which tasks ran.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Work {
    pub busy_ns: u64,
    pub task_ns: u64,
    pub own_cpu_ns: u64,
    pub other_cpu_ns: u64,
    pub active_thread_ns: u64,
}

pub struct Tasks {
    origin_ns: u64,
    running: Vec<OpenTask>,
    /// Waiting for the next scan to give them their part.
    ended: Vec<OpenTask>,
    /// The stage of the newest task, and whether that has changed since the previous scan.
    stage_id: Option<u32>,
    stage_changed: bool,
    open_window: Work,
    thread_windows: Vec<ThreadWindow>,
}

impl Tasks {
    pub fn new(origin_ns: u64) -> Self {
        Self {
            origin_ns,
            running: Vec::new(),
            ended: Vec::new(),
            stage_id: None,
            stage_changed: false,
            open_window: Work::default(),
            thread_windows: Vec::new(),
        }
    }

    pub fn running_tids(&self) -> impl Iterator<Item = Pid> {
        self.running.iter().map(|task| task.start.tid)
    }

    pub fn ran_since_scan(&self) -> bool {
        !self.running.is_empty() || !self.ended.is_empty()
    }

    /// A scan now would keep one stage's CPU from being shared with the next.
    pub fn are_at_a_boundary(&self) -> bool {
        self.stage_changed || (self.running.is_empty() && !self.ended.is_empty())
    }

    pub fn accept(&mut self, event: HookEvent) {
        let (HookEvent::Started(start) | HookEvent::Ended { start, .. }) = event;
        // A thread runs one task at a time: another task on it is one whose end was dropped.
        let on_thread = self.running.iter().position(|task| task.start.tid == start.tid);
        let known = on_thread.map(|index| self.running.swap_remove(index));
        let mut task = known.filter(|task| task.start == start).unwrap_or_else(|| {
            let at_ns = start.clocks.at_ns;
            OpenTask { start, gridded_to_ns: at_ns, shared_to_ns: at_ns, ..OpenTask::default() }
        });
        match event {
            HookEvent::Started(_) => {
                let stage_id = Some(start.ids.stage_id);
                self.stage_changed |= std::mem::replace(&mut self.stage_id, stage_id) != stage_id;
                // It looked like a native helper while it was deserializing.
                for other in &mut self.running {
                    other.native_threads.retain(|tid| *tid != start.tid);
                }
                self.running.push(task);
            }
            HookEvent::Ended { clocks, java_threads_created, .. } => {
                task.end = Some(clocks);
                task.java_threads = java_threads_created;
                self.ended.push(task);
            }
        }
    }

    pub fn add_to_grid(&mut self, grid: &mut WindowGrid, now_ns: u64) {
        for task in self.running.iter_mut().chain(&mut self.ended) {
            let to_ns = task.end.map_or(now_ns, |end| end.at_ns).max(task.gridded_to_ns);
            let [from_ns, until_ns] =
                [task.gridded_to_ns, to_ns].map(|ns| ns.saturating_sub(self.origin_ns));
            grid.add_task_time(from_ns, until_ns, task.start.ids.stage_id);
            task.gridded_to_ns = to_ns;
        }
    }

    /// Returns the records of the tasks that have ended, and the interval's sums.
    pub fn share(
        &mut self,
        interval: Interval,
        thread_cpu_ns: impl Fn(Pid) -> Option<u64>,
    ) -> (Vec<Task>, Work) {
        self.stage_changed = false;
        let mut tasks: Vec<&mut OpenTask> =
            self.running.iter_mut().chain(&mut self.ended).collect();
        let spans: Vec<(u64, u64)> = tasks.iter_mut().map(|task| task.advance(&interval)).collect();
        let task_ns: u64 = spans.iter().map(|(from_ns, to_ns)| to_ns - from_ns).sum();
        let busy_ns = union_ns(spans.clone());
        let length_ns = interval.to_ns.saturating_sub(interval.from_ns).max(1);

        // Helpers work for tasks even just after them; GC, JIT and services run regardless.
        let busy_part = (busy_ns as f64 / length_ns as f64).min(1.0);
        let beside_ns = CpuByKind::from_fn(|kind| match kind {
            CpuKind::TaskThreads => 0,
            own if own.is_own() => interval.cpu_ns[own],
            other => (interval.cpu_ns[other] as f64 * busy_part) as u64,
        });
        // Threads that exited were not counted, but were active for at least their CPU time.
        let task_count = tasks.len().max(1) as u64;
        let helper_thread_ns =
            (u64::from(interval.helpers.active) * task_ns / task_count).max(beside_ns.own());
        let at_once = task_ns.div_ceil(busy_ns.max(1)).max(1) as u32;

        let mut work = Work { busy_ns, task_ns, ..Work::default() };
        for (task, (from_ns, to_ns)) in tasks.iter_mut().zip(&spans) {
            let ran_ns = to_ns - from_ns;
            let part = |ns: u64| (ns as f64 * ran_ns as f64 / task_ns.max(1) as f64) as u64;
            let mut cpu_ns = CpuByKind::from_fn(|kind| part(beside_ns[kind]));
            let clock_ns = task.end.map(|end| end.cpu_ns).or_else(|| thread_cpu_ns(task.start.tid));
            let counted_ns = task.start.clocks.cpu_ns + task.cpu_ns[CpuKind::TaskThreads];
            cpu_ns[CpuKind::TaskThreads] = clock_ns.unwrap_or(0).saturating_sub(counted_ns);
            let own_thread_ns = if cpu_ns[CpuKind::TaskThreads] > 0 { ran_ns } else { 0 };
            let active_ns = own_thread_ns + part(helper_thread_ns);

            task.cpu_ns += cpu_ns;
            task.shared |= task_count > 1;
            task.helper_wait_ns += part(interval.helpers.wait_ns);
            task.active_thread_ns += active_ns;
            task.threads_alive =
                task.threads_alive.max(1 + interval.helpers.alive.div_ceil(at_once));
            if let Some(throttled_ns) = interval.throttled_ns {
                // Throttling stops every task at once, so each gets all of it.
                let during_ns = throttled_ns as f64 * ran_ns as f64 / length_ns as f64;
                *task.throttled_ns.get_or_insert(0) += during_ns as u64;
            }
            work.own_cpu_ns += cpu_ns.own();
            work.other_cpu_ns += cpu_ns.total() - cpu_ns.own();
            work.active_thread_ns += active_ns;
        }
        for (tid, index) in interval.new_native_threads.iter().zip((0..tasks.len()).cycle()) {
            tasks[index].native_threads.push(*tid);
        }

        self.running.retain(|task| thread_cpu_ns(task.start.tid).is_some());
        self.add_to_window(work);
        let origin_ns = self.origin_ns;
        let records =
            self.ended.drain(..).filter_map(|task| Some(task.record(task.end?, origin_ns)));
        (records.collect(), work)
    }

    /// The records of tasks that are still running when the agent stops.
    pub fn abandon(&mut self, clocks_of: &mut impl FnMut(Pid) -> Option<Clocks>) -> Vec<Task> {
        let record = |task: OpenTask| Some(task.record(clocks_of(task.start.tid)?, self.origin_ns));
        std::mem::take(&mut self.running).into_iter().filter_map(record).collect()
    }

    fn add_to_window(&mut self, work: Work) {
        let window = &mut self.open_window;
        window.busy_ns += work.busy_ns;
        window.task_ns += work.task_ns;
        window.own_cpu_ns += work.own_cpu_ns;
        window.other_cpu_ns += work.other_cpu_ns;
        window.active_thread_ns += work.active_thread_ns;
        // Scans jitter, so two that should make a second may fall just short of it.
        if window.busy_ns >= THREAD_WINDOW_NS * 9 / 10 {
            self.close_window();
        }
    }

    fn close_window(&mut self) {
        let work = std::mem::take(&mut self.open_window);
        let ms = |ns: u64| u32::try_from((ns + NS_PER_MS / 2) / NS_PER_MS).unwrap_or(u32::MAX);
        self.thread_windows.extend((work.task_ns > 0).then(|| ThreadWindow {
            task_ms: ms(work.task_ns),
            own_cpu_ms: ms(work.own_cpu_ns),
            other_cpu_ms: ms(work.other_cpu_ns),
            active_thread_ms: ms(work.active_thread_ns),
        }));
    }

    /// A window that is still filling is kept while tasks run, unless this is the last call.
    pub fn take_thread_windows(&mut self) -> Vec<ThreadWindow> {
        if self.running.is_empty() {
            self.close_window();
        }
        std::mem::take(&mut self.thread_windows)
    }
}

impl OpenTask {
    /// The part of its life that no earlier scan covered.
    fn advance(&mut self, interval: &Interval) -> (u64, u64) {
        let from_ns = self.shared_to_ns;
        self.shared_to_ns = self.end.map_or(interval.to_ns, |end| end.at_ns).max(from_ns);
        (from_ns, self.shared_to_ns)
    }

    fn record(&self, end: Clocks, origin_ns: u64) -> Task {
        let start = self.start.clocks;
        let mut cpu_ns = self.cpu_ns;
        cpu_ns[CpuKind::TaskThreads] = end.cpu_ns.saturating_sub(start.cpu_ns);
        let wait_ns = end.wait_ns.zip(start.wait_ns).map(|(end, start)| end.saturating_sub(start));
        let run_ns = end.at_ns.saturating_sub(start.at_ns);
        // The cgroup sums throttled time over processors, so it can exceed what a task lost.
        let most_lost_ns = wait_ns.map_or(run_ns, |ns| run_ns.min(ns + self.helper_wait_ns));
        Task {
            task_id: self.start.ids.task_id,
            stage_id: self.start.ids.stage_id,
            stage_attempt: self.start.ids.stage_attempt,
            start_ms: start.at_ns.saturating_sub(origin_ns) / NS_PER_MS,
            run_us: run_ns / 1000,
            ended: self.end.is_some(),
            cpu_us: CpuByKind::from_fn(|kind| cpu_ns[kind] / 1000),
            shared: self.shared,
            core_wait_us: wait_ns.map(|ns| ns / 1000),
            helper_wait_us: wait_ns.map(|_| self.helper_wait_ns / 1000),
            throttled_us: self.throttled_ns.map(|ns| ns.min(most_lost_ns) / 1000),
            active_thread_us: self.active_thread_ns / 1000,
            threads_alive: self.threads_alive.max(1),
            threads_started: self.java_threads + self.native_threads.len() as u32,
        }
    }
}

/// The time that at least one span covers.
fn union_ns(mut spans: Vec<(u64, u64)>) -> u64 {
    spans.sort_unstable();
    let (mut covered_ns, mut reached_ns) = (0, 0);
    for (from_ns, to_ns) in spans {
        covered_ns += to_ns.saturating_sub(from_ns.max(reached_ns));
        reached_ns = reached_ns.max(to_ns);
    }
    covered_ns
}

#[cfg(test)]
mod tests;
