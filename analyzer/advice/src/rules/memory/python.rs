//! `spark.executor.pyspark.memory`: a limit on each worker's address space, not on what is resident.

use corefit_allocation::size::{self, MIB};

use super::{Subject, Wish, allowed, recommend};
use crate::Confidence;
use crate::draft::Draft;
use crate::history::{cut_confidence, margin};
use crate::observed::Observed;
use crate::rules::is_worth_cutting;
use crate::settings::{self, PYSPARK_MEMORY};
use crate::words::{counted, mib, percent};

fn amount_mib(draft: &Draft, overrides: &settings::Overrides) -> Option<u64> {
    size::lenient_mib(
        settings::overridden(draft.history.latest().run, overrides, PYSPARK_MEMORY)?,
        MIB,
    )
}

pub(super) fn advise<'a>(draft: &mut Draft, subject: Subject<'a>) -> Option<()> {
    let history = subject.history;
    let current = amount_mib(draft, &[])?;
    let limit = draft.executor().python_worker_limit_mib?.max(1) as f64;
    let workers = (current as f64 / limit).round();
    let space = |run: &Observed<'a>| {
        subject.peaks(run, |profile| profile.pyspark_mib)?.python_address_space_mib.map(f64::from)
    };
    let peak = history.runs.iter().filter_map(space).reduce(f64::max)?;
    let sound: Vec<f64> = history.sound().filter_map(space).collect();
    let margin = margin(sound.len());
    let reason = format!(
        "A Python worker mapped {} of address space, and Spark divides this among {}. The margin \
         after {} is {}.",
        mib(peak),
        counted(workers, "worker"),
        counted(sound.len().max(1), "run"),
        percent(margin)
    );
    let is_short = limit < peak * (1.0 + margin / 2.0);
    let confidence = if is_short { Confidence::Medium } else { cut_confidence(&sound) };
    let wish = Wish::new(peak * (1.0 + margin) * workers, confidence, reason);
    let may_cut = history.may_cut() && space(history.latest()).is_some();
    if is_short || (may_cut && is_worth_cutting(current as f64, wish.mib as f64)) {
        let wish = allowed(draft, PYSPARK_MEMORY, current, wish)?;
        draft.take_or_warn(vec![recommend(subject, PYSPARK_MEMORY, current, &wish)]);
    }
    Some(())
}

pub(super) fn follow_cores(draft: &mut Draft, subject: Subject) -> Option<()> {
    let before = subject.history.latest().executor();
    let growth = f64::from(draft.executor().cores) / f64::from(before.cores.max(1));
    if growth <= 1.0
        || before.python_worker_limit_mib.is_none()
        || draft.allocation.spark_version.at_least(4, 3)
    {
        return None;
    }
    let (current, advised) = (amount_mib(draft, &[])?, amount_mib(draft, &draft.overrides())?);
    let reason = format!(
        "Spark divides this by the cores. It keeps each Python worker's limit at {}.",
        mib(advised as f64 / f64::from(before.cores.max(1)))
    );
    let wish = Wish::new(advised as f64 * growth, Confidence::Medium, reason);
    draft.take_or_warn(vec![recommend(subject, PYSPARK_MEMORY, current, &wish)]);
    Some(())
}
