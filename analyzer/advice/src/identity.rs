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

/// Each is replaced in turn. A pattern's `lead` is only its context, and stays.
static VARYING: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let day = r"(?:19|20)\d\d[-_/.]\d\d?(?:[-_/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d";
    let time = r"(?:[t _-]\d\d(?:[-:_.]?\d\d){0,2}(?:\.\d+)?(?:z|[+-]\d\d:?\d\d)?)";
    let word_start = "(?P<lead>^|[^a-z0-9])";
    let patterns = [
        r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}".to_owned(),
        format!(r"(?:{day}){time}?|(?:19|20)\d{{6}}{time}|\d\d:\d\d(?::\d\d)?"),
        format!(r"{word_start}(?:(?:application|job)_\d+_\d+|(?:run|attempt)[-_ #=]?\d+)"),
        format!(r"{word_start}(?P<hex>[0-9a-f]{{7,}})"),
        r"#\d+|\d{5,}".to_owned(),
    ];
    let compile = |pattern| Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid");
    patterns.iter().map(compile).collect()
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
    let mark = |found: &Captures| {
        // "defaced" is a word.
        let is_word = found.name("hex").is_some_and(|hex| !hex.as_str().contains(char::is_numeric));
        let lead = found.name("lead").map_or("", |lead| lead.as_str());
        if is_word { found[0].to_owned() } else { format!("{lead}*") }
    };
    let marked = (VARYING.iter()).fold(name.trim().to_owned(), |name, varying| {
        varying.replace_all(&name, mark).into_owned()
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
        for name in [
            "tpcds-q14",
            "s3-to-ec2",
            "step 2",
            "defaced",
            "top100",
            "model_v1.2",
            "country1",
            "batch_2",
            "overrun3",
        ] {
            assert_eq!(lasting_name(name), name);
        }
        assert_eq!(lasting_name("load20260301"), "load*");
    }
}
