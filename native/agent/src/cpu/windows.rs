//! The CPU series. Ticks come late when the machine is busy, so they are spread over a fixed grid.

use std::collections::VecDeque;

use corefit_record::{Occupancy, WINDOW_MS, Windows};

use crate::kernel::NS_PER_MS;

pub const WINDOW_NS: u64 = WINDOW_MS * NS_PER_MS;

/// Keeps a record within a frame, and a run's length within a byte.
const MAX_WINDOWS_PER_RECORD: usize = 200;

#[derive(Debug, Clone, Copy, Default)]
struct Window {
    cpu_ns: u64,
    task_ns: u64,
    /// A running majority vote: the stage that leads, and by how much.
    stage_id: u32,
    stage_lead_ns: u64,
}

/// Times are nanoseconds since the agent started.
#[derive(Debug, Default)]
pub struct WindowGrid {
    first: u64,
    windows: VecDeque<Window>,
}

impl WindowGrid {
    /// Calls `add` with each window that the span touches, and the nanoseconds that they share.
    fn spread(&mut self, from_ns: u64, to_ns: u64, mut add: impl FnMut(&mut Window, u64)) {
        let mut at_ns = from_ns;
        while at_ns < to_ns {
            let index = (at_ns / WINDOW_NS).max(self.first);
            let end_ns = to_ns.min((index + 1) * WINDOW_NS);
            let offset = (index - self.first) as usize;
            if self.windows.len() <= offset {
                self.windows.resize(offset + 1, Window::default());
            }
            add(&mut self.windows[offset], end_ns - at_ns);
            at_ns = end_ns;
        }
    }

    pub fn add_cpu(&mut self, from_ns: u64, to_ns: u64, cpu_ns: u64) {
        let cores = cpu_ns as f64 / to_ns.saturating_sub(from_ns).max(1) as f64;
        self.spread(from_ns, to_ns, |window, ns| window.cpu_ns += (cores * ns as f64) as u64);
    }

    pub fn add_task_time(&mut self, from_ns: u64, to_ns: u64, stage_id: u32) {
        self.spread(from_ns, to_ns, |window, ns| {
            window.task_ns += ns;
            if window.stage_id == stage_id {
                window.stage_lead_ns += ns;
            } else {
                window.stage_id =
                    if ns > window.stage_lead_ns { stage_id } else { window.stage_id };
                window.stage_lead_ns = window.stage_lead_ns.abs_diff(ns);
            }
        });
    }

    /// Removes the windows that end by `until_ns`, and returns those near any task.
    pub fn take(&mut self, until_ns: u64) -> Vec<Windows> {
        let ended = (until_ns / WINDOW_NS).saturating_sub(self.first) as usize;
        let taken: Vec<Window> = self.windows.drain(..ended.min(self.windows.len())).collect();
        let starts = (self.first..).step_by(MAX_WINDOWS_PER_RECORD);
        self.first += ended as u64;
        let chunks = taken.chunks(MAX_WINDOWS_PER_RECORD).zip(starts);
        let busy = chunks.filter(|(chunk, _)| chunk.iter().any(|window| window.task_ns > 0));
        busy.map(|(chunk, first)| encode(chunk, first)).collect()
    }
}

fn encode(windows: &[Window], first: u64) -> Windows {
    let highest_us = windows.iter().map(|window| window.cpu_ns / 1000).max().unwrap_or(0);
    let unit_us = highest_us / 250 + 1;
    // Each window passes its rounding error on, so that sums stay exact.
    let mut owed_ns = unit_us * 500;
    let mut steps = |window: &Window| {
        let due_ns = owed_ns + window.cpu_ns;
        owed_ns = due_ns % (unit_us * 1000);
        (due_ns / (unit_us * 1000)) as u8
    };
    let mut occupancy: Vec<Occupancy> = Vec::new();
    for window in windows {
        let task_ms = ((window.task_ns + NS_PER_MS / 2) / NS_PER_MS) as u32;
        let stage_id = if task_ms > 0 { window.stage_id } else { 0 };
        match occupancy.last_mut() {
            Some(run) if (run.task_ms, run.stage_id) == (task_ms, stage_id) => run.windows += 1,
            _ => occupancy.push(Occupancy { windows: 1, task_ms, stage_id }),
        }
    }
    Windows {
        first,
        unit_us: unit_us as u32,
        cpu: windows.iter().map(&mut steps).collect(),
        occupancy,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = NS_PER_MS;

    #[test]
    fn a_late_tick_is_spread_and_the_total_is_kept() {
        let mut grid = WindowGrid::default();
        grid.add_cpu(0, 250 * MS, 2000 * MS);
        grid.add_cpu(250 * MS, 400 * MS, 150 * MS);
        grid.add_task_time(50 * MS, 300 * MS, 4);
        grid.add_task_time(280 * MS, 400 * MS, 5);
        let [record] = &grid.take(400 * MS)[..] else { panic!("expected one record") };
        for (steps, expected_ms) in record.cpu.iter().zip([800, 800, 450, 100]) {
            let cpu_us = u32::from(*steps) * record.unit_us;
            assert!(cpu_us.abs_diff(expected_ms * 1000) <= record.unit_us, "{cpu_us}");
        }
        let tasks: Vec<_> =
            record.occupancy.iter().map(|run| (run.task_ms, run.stage_id)).collect();
        assert_eq!(tasks, [(50, 4), (100, 4), (120, 4), (100, 5)]);
    }

    #[test]
    fn idle_windows_are_not_kept_and_later_ones_keep_their_place() {
        let mut grid = WindowGrid::default();
        grid.add_cpu(0, 5000 * MS, 10 * MS);
        assert_eq!(grid.take(5000 * MS), []);
        grid.add_task_time(5000 * MS, 35_000 * MS, 1);
        let records = grid.take(35_000 * MS);
        let places: Vec<_> =
            records.iter().map(|record| (record.first, record.cpu.len())).collect();
        assert_eq!(places, [(50, 200), (250, 100)]);
    }
}
