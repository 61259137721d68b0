//! How many executors Spark wanted at each moment. No log records its requests, so this replays
//! its rules over the logged tasks.

use corefit_run::summary::{CapacitySpan, RunSummary};

use crate::{Allocation, Manager};

pub(super) enum Wanted {
    Fixed(f64),
    Dynamic(Ramp),
    /// The settings name no number, so only this much is sure: tasks need one executor.
    AtLeastOne,
}

/// Dynamic allocation, which adds 1, 2, 4 and so on executors while tasks stay pending.
pub(super) struct Ramp {
    least: f64,
    most: f64,
    executors_per_task: f64,
    first_round_ms: f64,
    later_round_ms: f64,
    target: f64,
    any_task_seen: bool,
    /// How long tasks have been pending, and the target when that began.
    backlog: Option<(f64, f64)>,
}

impl Wanted {
    pub fn of(run: &RunSummary, allocation: &Allocation) -> Self {
        let setting = |key: &str| run.settings.get(key)?.as_deref().map(str::trim);
        let is_on = |key| setting(key).is_some_and(|text| text.eq_ignore_ascii_case("true"));
        let executor = allocation.default_executor();
        // The log's counts of tasks and executors are not kept apart by profile.
        let mixed = run.executors.iter().any(|executor| executor.profile_id != 0);
        if mixed || is_on("spark.streaming.dynamicAllocation.enabled") {
            return Self::AtLeastOne;
        }
        if !is_on("spark.dynamicAllocation.enabled") {
            let count = match allocation.manager {
                Manager::Standalone => (setting("spark.cores.max"))
                    .and_then(|cores| cores.parse::<u64>().ok())
                    .map(|cores| cores / u64::from(executor.cores.max(1))),
                _ => executor.max_count,
            };
            return count.map_or(Self::AtLeastOne, |count| Self::Fixed(count as f64));
        }
        let dynamic = |name: &str| setting(&format!("spark.dynamicAllocation.{name}"));
        let number =
            |name| dynamic(name)?.parse::<f64>().ok().filter(|n| n.is_finite() && *n > 0.0);
        let first_round_ms = dynamic("schedulerBacklogTimeout").and_then(duration_ms);
        let later_round_ms = dynamic("sustainedSchedulerBacklogTimeout").and_then(duration_ms);
        Self::Dynamic(Ramp {
            least: number("minExecutors").unwrap_or(0.0),
            most: executor.max_count.map_or(f64::INFINITY, |most| most as f64),
            executors_per_task: number("executorAllocationRatio").unwrap_or(1.0)
                / f64::from(executor.task_slots.unwrap_or(1).max(1)),
            first_round_ms: first_round_ms.unwrap_or(1000.0),
            later_round_ms: later_round_ms.or(first_round_ms).unwrap_or(1000.0),
            target: executor.initial_count.unwrap_or(0) as f64,
            any_task_seen: false,
            backlog: None,
        })
    }

    /// Takes the spans in order.
    pub fn during(&mut self, span: &CapacitySpan) -> f64 {
        match self {
            Self::Fixed(count) => *count,
            Self::Dynamic(ramp) => ramp.advance(span),
            Self::AtLeastOne => span.executors_held.max(span.pending_tasks.min(1.0)),
        }
    }
}

impl Ramp {
    fn advance(&mut self, span: &CapacitySpan) -> f64 {
        let tasks = span.running_tasks + span.pending_tasks;
        // Spark keeps its initial number until the first stage.
        self.any_task_seen |= tasks > 0.0;
        if !self.any_task_seen {
            return self.target;
        }
        if span.pending_tasks >= 0.5 {
            let length_ms = span.length_ms as f64;
            let (before_ms, start) =
                self.backlog.unwrap_or((0.0, self.target.max(span.executors_held)));
            let overdue_ms = before_ms + length_ms / 2.0 - self.first_round_ms;
            let rounds = ((overdue_ms / self.later_round_ms).floor() + 1.0).clamp(0.0, 32.0);
            self.target = start + rounds.exp2() - 1.0;
            self.backlog = Some((before_ms + length_ms, start));
        } else {
            self.backlog = None;
        }
        let needed = (tasks * self.executors_per_task - 1e-9).ceil();
        self.target = self.target.min(needed).max(self.least).min(self.most);
        self.target
    }
}

/// Reads a Spark duration whose bare number counts seconds.
fn duration_ms(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_ms = match unit {
        "ms" => 1.0,
        "" | "s" => 1e3,
        "m" | "min" => 6e4,
        "h" => 3.6e6,
        "d" => 8.64e7,
        _ => return None,
    };
    Some(f64::from(number.parse::<u32>().ok().filter(|number| *number > 0)?) * unit_ms)
}
