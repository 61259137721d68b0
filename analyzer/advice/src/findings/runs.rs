//! How the job changed from run to run.

use crate::draft::Draft;
use crate::history::History;
use crate::observed::Observed;
use crate::rules::memory::counted_peak_mib;
use crate::settings::{self, AMOUNTS};
use crate::words::{bytes, counted, duration, more_or_less, percent};
use crate::{Change, FindingKind, SettingChange, TrendPoint};

/// Runs of one job differ by less than this for no reason.
const NOISE_SHARE: f64 = 0.1;
const GROWTH_FACTOR: f64 = 1.25;
/// Beside the amounts. Java options are left out, as they may hold secrets.
const OTHER_KEYS: [&str; 8] = [
    settings::DYNAMIC,
    settings::OMP_THREADS,
    "spark.executor.memoryOverheadFactor",
    "spark.kubernetes.memoryOverheadFactor",
    "spark.yarn.executor.memoryOverhead",
    "spark.memory.fraction",
    "spark.memory.offHeap.enabled",
    "spark.sql.shuffle.partitions",
];

fn changed_settings(before: &Observed, after: &Observed) -> Vec<SettingChange> {
    if before.run.settings.is_empty() || after.run.settings.is_empty() {
        return Vec::new();
    }
    let change = |key: &str| {
        let [from, to] = [before, after].map(|it| settings::value(it.run, key).map(str::to_owned));
        (from != to).then(|| SettingChange { key: key.to_owned(), from, to })
    };
    AMOUNTS.iter().map(|(key, _)| *key).chain(OTHER_KEYS).filter_map(change).collect()
}

fn memory_kills(run: &Observed) -> u64 {
    run.kills.iter().map(|kill| kill.count).sum()
}

pub fn trend(history: &History) -> Vec<TrendPoint> {
    let point = |(place, observed): (usize, &Observed)| {
        let (run, usage) = (observed.run, observed.run.agent.as_ref().map(|it| &it.all_executors));
        let logged = run.tasks.cpu_ns.filter(|_| run.tasks.run_ms_with_cpu > 0);
        let logged = logged.map(|ns| ns as f64 / 1e6 / run.tasks.run_ms_with_cpu as f64);
        let before = place.checked_sub(1).map(|place| &history.runs[place]);
        TrendPoint {
            app_id: run.application.id.clone(),
            start_ms: run.application.start_ms,
            succeeded: observed.succeeded(),
            outcome: observed.measured(history.options.prices),
            task_seconds: run.tasks.run_ms as f64 / 1000.0,
            cores_per_task: usage.and_then(|usage| usage.work.cores_per_task()).or(logged),
            non_heap_peak_mib: (usage.and_then(|usage| usage.memory))
                .map(|peaks| counted_peak_mib(&peaks, observed.allocation.manager)),
            throttled_share: usage.and_then(|usage| usage.throttled_share()),
            busy_share: observed.replay().held.busy_share(run),
            memory_kills: memory_kills(observed),
            changed_settings: before
                .map_or(Vec::new(), |before| changed_settings(before, observed)),
        }
    };
    history.runs.iter().enumerate().map(point).collect()
}

pub fn add(draft: &mut Draft) {
    last_change(draft);
    growth(draft);
}

fn input_share(before: &Observed, after: &Observed) -> Option<f64> {
    let [from, to] = [before, after].map(|run| run.run.tasks.input_bytes as f64);
    (from > 0.0 && to > 0.0).then(|| to / from - 1.0)
}

/// Compares the latest run with the last one that had other settings, or else the one before it.
fn last_change(draft: &mut Draft) -> Option<()> {
    let history = draft.history;
    let (after, earlier) = (history.latest(), &history.runs[..history.current]);
    let differs = |run: &&Observed| !changed_settings(run, after).is_empty();
    let before = earlier.iter().rev().take(3).find(differs).or(earlier.last())?;
    let changes = changed_settings(before, after);
    let shown = |text: &Option<String>| text.clone().unwrap_or("unset".to_owned());
    let listed: Vec<String> = changes
        .iter()
        .map(|it| format!("{} from {} to {}", it.key, shown(&it.from), shown(&it.to)))
        .collect();
    let lead = match listed.is_empty() {
        true => "With the same settings as the run before".to_owned(),
        false => format!("After changing {}", listed.join(", ")),
    };
    let (kills_before, kills_after) = (memory_kills(before), memory_kills(after));
    let (is_worse, effect) = match (before.succeeded(), after.succeeded()) {
        (true, false) if after.run.application.complete => (true, "a job failed".to_owned()),
        (false, true) => (false, "the job finished, which it had not".to_owned()),
        (true, true) => effect(draft, before, after, !changes.is_empty())?,
        _ => (false, "it did not finish well".to_owned()),
    };
    let mut text = format!("{lead}, {effect}.");
    if kills_before != kills_after {
        text += &format!(" Memory kills went from {kills_before} to {kills_after}.");
    }
    if is_worse || (kills_after > 0 && kills_before == 0) {
        draft.find(FindingKind::Regression, text);
    } else if !changes.is_empty() {
        draft.find(FindingKind::ChangeEffect, text);
    }
    Some(())
}

fn effect(
    draft: &Draft,
    before: &Observed,
    after: &Observed,
    was_changed: bool,
) -> Option<(bool, String)> {
    let options = draft.history.options;
    let (from, to) = (before.measured(options.prices)?, after.measured(options.prices)?);
    let change = Change::between(&from, &to);
    let mut text = format!(
        "active time went from {} to {} ({}), and the run cost {}",
        duration(from.active_seconds),
        duration(to.active_seconds),
        more_or_less(change.time_share),
        more_or_less(change.cost_share)
    );
    let input = input_share(before, after).filter(|share| share.abs() > NOISE_SHARE);
    if let Some(share) = input {
        text += &format!(", on {} input", more_or_less(share));
    }
    let stolen_seconds = after.most_stolen_seconds() - before.most_stolen_seconds();
    let stolen_share = (stolen_seconds / from.active_seconds.max(1e-9)).max(0.0);
    if stolen_share > NOISE_SHARE / 2.0 {
        text += &format!(", while its host took up to {} more", duration(stolen_seconds));
    }
    // More input excuses as much more time, and so does what the host took.
    let unexcused =
        |share: f64| (1.0 + share - stolen_share) / (1.0 + input.unwrap_or(0.0).max(0.0)) - 1.0;
    let tolerated =
        if was_changed { NOISE_SHARE.max(options.max_slowdown) } else { 2.0 * NOISE_SHARE };
    let is_slower = unexcused(change.time_share) > tolerated && !after.run.application.streaming;
    let buys_nothing = was_changed
        && unexcused(change.cost_share) > 2.0 * NOISE_SHARE
        && change.time_share >= 0.0
        && before.kills.is_empty();
    Some((is_slower || buys_nothing, text))
}

fn growth(draft: &mut Draft) -> Option<()> {
    let sound: Vec<&Observed> = draft.history.sound().collect();
    let (first, last) = (sound.first()?, sound.last()?);
    let over = counted(sound.len(), "run");
    let cpu_seconds = |run: &Observed| Some(run.run.tasks.cpu_ns? as f64 / 1e9);
    let text = match input_share(first, last) {
        Some(share) if 1.0 + share >= GROWTH_FACTOR => {
            let [from, to] = [first, last].map(|run| bytes(run.run.tasks.input_bytes));
            format!("Input grew by {} over {over}, from {from} to {to}.", percent(share))
        }
        Some(_) => return None,
        None => {
            let seconds: Vec<f64> =
                sound.iter().map(|run| cpu_seconds(run)).collect::<Option<_>>()?;
            let factor = seconds.last()? / seconds[0];
            let is_steady = seconds.len() >= 3 && seconds.is_sorted() && seconds[0] >= 1.0;
            (is_steady && factor >= GROWTH_FACTOR).then(|| {
                format!("The tasks' CPU time grew by {} over {over}.", percent(factor - 1.0))
            })?
        }
    };
    draft.find(
        FindingKind::GrowingInput,
        text + " Memory peaks may follow, so check again as it grows.",
    );
    Some(())
}
