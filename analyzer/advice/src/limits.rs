//! The user's locks, floors and largest step.

use std::collections::BTreeMap;

use corefit_allocation::InputError;
use corefit_allocation::size::{self, MIB};

use crate::Options;
use crate::settings::{self, AMOUNTS, SWITCHES, Unit};

#[derive(Clone)]
pub struct Limits<'a> {
    locks: &'a [String],
    floors: BTreeMap<&'a str, f64>,
    max_step: Option<f64>,
}

impl<'a> Limits<'a> {
    pub fn new(options: &'a Options) -> Result<Self, InputError> {
        let mut floors = BTreeMap::new();
        for (key, text) in &options.floors {
            floors.insert(key.as_str(), floor(key, text)?);
        }
        Ok(Self { locks: &options.locks, floors, max_step: options.max_step })
    }

    pub fn is_locked(&self, key: &str) -> bool {
        // Spark still reads the overhead from its old key.
        self.locks.iter().any(|lock| lock == key || lock.replace("spark.yarn.", "spark.") == key)
    }

    /// Locks that hold nothing, which may be slips of the pen.
    pub fn idle_locks(&self) -> impl Iterator<Item = &String> {
        self.locks.iter().filter(|lock| {
            let key = lock.replace("spark.yarn.", "spark.");
            !AMOUNTS.iter().map(|(key, _)| key).chain(&SWITCHES).any(|known| *known == key)
        })
    }

    /// The values that `key` may take. A floor stops a cut, and never raises.
    pub fn range(&self, key: &str, current: f64) -> (f64, f64) {
        if self.is_locked(key) {
            return (current, current);
        }
        let floor = self.floors.get(key).map_or(0.0, |floor| floor.min(current));
        let step = self.max_step.unwrap_or(f64::INFINITY);
        let reach = if current > 0.0 { current * step } else { f64::INFINITY };
        (floor.max(current - reach), current + reach)
    }

    pub fn allows(&self, key: &str, current: f64, value: f64) -> bool {
        let (least, most) = self.range(key, current);
        (least - 1e-9..=most + 1e-9).contains(&value)
    }

    /// The nearest to `wanted` that is allowed, in whole `unit`s where a limit decides.
    pub fn nearest(&self, key: &str, current: f64, wanted: f64, unit: f64) -> f64 {
        match self.range(key, current) {
            (least, _) if wanted < least => ((least / unit - 1e-9).ceil() * unit).min(current),
            (_, most) if wanted > most => ((most / unit + 1e-9).floor() * unit).max(current),
            _ => wanted,
        }
    }
}

fn floor(key: &str, text: &str) -> Result<f64, InputError> {
    let problem = |text: String| InputError::new("--floor", text);
    let (_, unit) = AMOUNTS.iter().find(|(known, _)| *known == key).ok_or_else(|| {
        problem(format!(
            "{key} is not an amount that corefit cuts: name one such as {}",
            settings::HEAP
        ))
    })?;
    let (amount, example) = match unit {
        Unit::Count => (text.parse::<u32>().ok().map(f64::from), "a whole number"),
        Unit::Cores => {
            (size::cpu_millis(text).ok().map(|it| it as f64 / 1e3), "cores, such as 0.5")
        }
        Unit::Mib => (size::lenient_mib(text, MIB).map(|mib| mib as f64), "a size, such as 4g"),
        Unit::Seconds => (settings::seconds(text), "a time, such as 120s"),
    };
    amount.ok_or_else(|| problem(format!("{key} cannot be \"{text}\": write {example}")))
}
