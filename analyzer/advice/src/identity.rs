//! Tells which runs are of one job.

use std::fmt;
use std::sync::LazyLock;

use corefit_run::summary::RunSummary;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

const QUEUE_KEYS: [&str; 6] = [
    "spark.yarn.queue",
    "spark.kubernetes.driver.label.queue",
    "spark.kubernetes.driver.label.yunikorn.apache.org/queue",
    "spark.kubernetes.driver.annotation.yunikorn.apache.org/queue",
    "spark.kubernetes.executor.label.queue",
    "spark.kubernetes.namespace",
];

/// UUIDs; dates with any time and zone; times; runs of five digits; and words that may be hex ids.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}";
    let day = r"(?:19|20)\d\d[-_/.]\d\d?(?:[-_/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d";
    let time = r"(?:[t _-]\d\d(?:[-:_.]?\d\d){0,2}(?:\.\d+)?(?:z|[+-]\d\d:?\d\d)?)?";
    let pattern = format!(
        r"(?i){uuid}|(?:application|attempt|job)_\d+_\d+|(?:{day}|(?:19|20)\d{{6}}\b){time}|(?:19|20)\d{{6}}t\d+z?|\d\d:\d\d(?::\d\d)?|(?:run|attempt|try|batch)[-_ #=]?\d+|#\d+|(?P<hex>[0-9a-f]{{7,}})|\d{{5,}}"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
static REPEATED_MARKS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\*(?:[-_ .:]*\*)+").expect("the pattern is valid"));

/// Equal for runs of one job.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId {
    /// `spark.corefit.job`, or else the application's name with `*` for dates and run ids.
    pub name: String,
    /// This and `queue` are `None` where `spark.corefit.job` names the job.
    pub user: Option<String>,
    pub queue: Option<String>,
}

pub fn job_id(run: &RunSummary) -> JobId {
    let setting = |key: &str| {
        let value = run.settings.get(key)?.as_deref()?.trim();
        (!value.is_empty()).then(|| value.to_owned())
    };
    if let Some(name) = setting("spark.corefit.job") {
        return JobId { name, user: None, queue: None };
    }
    JobId {
        name: run.application.name.as_deref().map_or("unnamed".to_owned(), lasting_name),
        user: run.application.user.clone(),
        queue: QUEUE_KEYS.into_iter().find_map(setting).filter(|queue| queue != "default"),
    }
}

fn lasting_name(name: &str) -> String {
    let marked = VARYING.replace_all(name.trim(), |found: &Captures| {
        // "defaced" is a word, and "feed2024" a word with a number.
        let digits = found[0].bytes().filter(u8::is_ascii_digit).count();
        let is_word = found.name("hex").is_some() && digits < 2;
        if is_word { found[0].to_owned() } else { "*".to_owned() }
    });
    REPEATED_MARKS.replace_all(&marked, "*").into_owned()
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.name)?;
        self.user.iter().try_for_each(|user| write!(formatter, " of {user}"))?;
        self.queue.iter().try_for_each(|queue| write!(formatter, " in {queue}"))
    }
}

#[cfg(test)]
mod tests {
    use super::lasting_name;

    #[test]
    fn dates_and_run_ids_are_taken_out() {
        for name in [
            "etl_2026-03-01",
            "etl_20260301",
            "etl_2026-03-01T04:00:00+00:00",
            "etl_2026/03/01 04:00",
            "etl_20260301T040000Z",
            "etl_20260301_040000",
            "etl_01.03.2026",
            "etl_1772337600",
            "etl_3f2b8c1e-9a4d-4e6f-8b1a-0c5d7e9f1a2b",
            "etl_9fceb02d",
            "etl_run-17",
            "etl_2026-03-01_run_4",
        ] {
            assert_eq!(lasting_name(name), "etl_*", "{name}");
        }
    }

    #[test]
    fn numbers_that_name_a_job_stay() {
        for name in ["tpcds-q14", "s3-to-ec2", "step 2", "defaced", "top100", "model_v1.2"] {
            assert_eq!(lasting_name(name), name);
        }
    }
}
