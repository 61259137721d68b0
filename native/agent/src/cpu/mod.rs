//! Who used the CPU: threads, child processes, and the tasks that they worked for.

pub mod cgroup_surplus;
pub mod processes;
pub mod tasks;
mod thread_names;
pub mod threads;
pub mod windows;

/// What threads that work for tasks, other than the task threads, did since the previous scan.
#[derive(Debug, Clone, Copy, Default)]
pub struct HelperActivity {
    /// Those that used CPU.
    pub active: u32,
    pub alive: u32,
    pub wait_ns: u64,
}

impl std::ops::Add for HelperActivity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            active: self.active + other.active,
            alive: self.alive + other.alive,
            wait_ns: self.wait_ns + other.wait_ns,
        }
    }
}

/// A total that may dip between readings, and what it gains on its highest value.
#[derive(Debug, Default)]
pub struct HighWater(u64);

impl HighWater {
    pub fn gain(&mut self, total: u64) -> u64 {
        let gain = total.saturating_sub(self.0);
        self.0 += gain;
        gain
    }
}
