//! Executors, running tasks and pending tasks over time.
//!
//! Each is a step function. A cell keeps only the sum of its steps and their area, so steps may
//! come in any order, and two cells merge without error.

use std::collections::BTreeMap;

use crate::summary::CapacitySpan;

const MAX_SPANS: i64 = 512;
const MAX_CELLS: usize = 2_048;
const SHORTEST_SPAN_MS: i64 = 125;

#[derive(Clone, Copy)]
pub(super) enum Series {
    Executors,
    Running,
    Pending,
}

#[derive(Clone, Copy, Default)]
struct Steps {
    sum: f64,
    /// Each step times the milliseconds from it to the cell's end.
    area: f64,
}

pub(super) struct Timeline {
    width_ms: i64,
    /// By epoch time ÷ width.
    cells: BTreeMap<i64, [Steps; 3]>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width_ms: SHORTEST_SPAN_MS, cells: BTreeMap::new() }
    }
}

impl Timeline {
    pub fn step(&mut self, series: Series, time_ms: i64, change: i64) {
        if change == 0 {
            return;
        }
        let steps = &mut self.cells.entry(time_ms / self.width_ms).or_default()[series as usize];
        steps.sum += change as f64;
        steps.area += change as f64 * (self.width_ms - time_ms % self.width_ms) as f64;
        while self.cells.len() > MAX_CELLS {
            self.double_width();
        }
    }

    fn double_width(&mut self) {
        for (index, cell) in std::mem::take(&mut self.cells) {
            let later_ms = if index % 2 == 0 { self.width_ms as f64 } else { 0.0 };
            for (merged, half) in self.cells.entry(index / 2).or_default().iter_mut().zip(cell) {
                merged.sum += half.sum;
                merged.area += half.area + half.sum * later_ms;
            }
        }
        self.width_ms *= 2;
    }

    pub fn finish(mut self, first_ms: i64, last_ms: i64) -> Vec<CapacitySpan> {
        while last_ms / self.width_ms - first_ms / self.width_ms >= MAX_SPANS {
            self.double_width();
        }
        let first = first_ms / self.width_ms;
        let mut levels = [0.0; 3];
        for cell in self.cells.range(..first).map(|(_, cell)| cell) {
            levels = std::array::from_fn(|series| levels[series] + cell[series].sum);
        }
        let span = |index| {
            let cell = self.cells.get(&index).copied().unwrap_or_default();
            let [executors_held, running_tasks, pending_tasks] = std::array::from_fn(|series| {
                let mean = levels[series] + cell[series].area / self.width_ms as f64;
                levels[series] += cell[series].sum;
                mean.max(0.0)
            });
            let (start_ms, length_ms) = (index * self.width_ms, self.width_ms as u64);
            CapacitySpan { start_ms, length_ms, executors_held, running_tasks, pending_tasks }
        };
        (first..=last_ms / self.width_ms).map(span).collect()
    }
}
