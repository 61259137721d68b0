//! The 100 ms CPU windows, and the bins that prediction replays.

use std::collections::BTreeMap;

use corefit_record::{Steal, WINDOW_MS, Windows};

use super::summary::WindowBin;
use super::usage::{add, add_measured};

/// Windows in one bin differ in CPU by less than this ratio.
const CPU_STEP: f64 = 1.08;
/// Windows that use less than this are all alike.
const LEAST_CPU_US: f64 = 2000.0;

#[derive(Debug, Clone, Copy)]
pub struct Window {
    /// Since the agent started.
    pub start_ms: u64,
    pub cpu_us: u64,
    pub stolen_us: Option<u64>,
    pub task_ms: u64,
    pub stage_id: u32,
}

pub fn unpack(record: &Windows, steal: Option<Steal>) -> impl Iterator<Item = Window> {
    let runs = record.occupancy.iter().flat_map(|run| std::iter::repeat_n(run, run.windows.into()));
    let cpu_us = record.cpu.iter().map(|steps| u64::from(*steps) * u64::from(record.unit_us));
    // Busy time is only sampled, and can come out under what this one process tree used.
    let all_us = cpu_us.clone().map(|us| us as f64).sum::<f64>().max(1.0);
    let stolen_per_cpu =
        steal.map(|steal| steal.stolen_ms as f64 / (steal.busy_ms as f64).max(all_us / 1000.0));
    cpu_us.zip(runs).zip(0..).map(move |((cpu_us, run), offset)| Window {
        start_ms: record.first.saturating_add(offset).saturating_mul(WINDOW_MS),
        cpu_us,
        stolen_us: stolen_per_cpu.map(|share| (share * cpu_us as f64).round() as u64),
        task_ms: run.task_ms.into(),
        stage_id: run.stage_id,
    })
}

/// Keeps sums, so that binning loses no CPU and no task time.
#[derive(Debug, Clone, Default)]
pub struct Bins(BTreeMap<(u8, u8), WindowBin>);

impl Bins {
    pub fn add(&mut self, window: &Window) {
        let tasks = window.task_ms as f64 / WINDOW_MS as f64;
        // Part of a task, then 1, 2, 3, 4, 5 to 6, 7 to 9 and so on.
        let task_class = if tasks < 0.9 { 0.0 } else { 1.0 + (tasks.log(1.41) + 0.5).floor() };
        let cpu_class = (window.cpu_us as f64 / LEAST_CPU_US).log(CPU_STEP);
        let Window { task_ms, cpu_us, stolen_us, .. } = *window;
        let bin = WindowBin { windows: 1, task_ms, cpu_us, stolen_us };
        self.add_bin((task_class as u8, cpu_class as u8), &bin);
    }

    fn add_bin(&mut self, class: (u8, u8), bin: &WindowBin) {
        let sum = self.0.entry(class).or_default();
        add(&mut sum.windows, bin.windows);
        add(&mut sum.task_ms, bin.task_ms);
        add(&mut sum.cpu_us, bin.cpu_us);
        add_measured(&mut sum.stolen_us, bin.stolen_us);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(class, bin)| self.add_bin(*class, bin));
    }

    pub fn cpu_us(&self) -> u64 {
        self.0.values().fold(0, |sum, bin| sum.saturating_add(bin.cpu_us))
    }

    pub fn finish(self) -> Vec<WindowBin> {
        self.0.into_values().collect()
    }
}
