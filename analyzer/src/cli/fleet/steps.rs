//! A pass cut into three steps, for the Spark job to spread: `plan` and `keep` run on the driver,
//! and `read` on executors. Each gives lines to the next. They are no public interface.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use corefit_fleet::{Fingerprint, stored};
use corefit_run::Options;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::listing::{list, stamp};
use super::reading::summarize;

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum Step {
    Plan,
    Read,
    Keep,
}

#[derive(Serialize, Deserialize)]
struct Order {
    log: String,
    /// Several logs may share a folder, and with it their name.
    first_part: String,
    /// The driver's, since a store may date a file more coarsely than it does in a listing.
    stamp: Fingerprint,
}

/// Prints an order for each log that has to be read, the largest first.
pub fn plan(locations: &[OsString], cache: &Cache) -> anyhow::Result<()> {
    let mut logs = list(locations, cache)?.unread;
    logs.sort_by_key(|log| std::cmp::Reverse(log.stored_bytes()));
    let mut orders = io::BufWriter::new(io::stdout().lock());
    for log in logs {
        let Some(stamp) = stamp(&log) else { continue };
        let order = Order { first_part: log.parts[0].name.clone(), log: log.name, stamp };
        writeln!(orders, "{}", serde_json::to_string(&order)?)?;
    }
    Ok(orders.flush()?)
}

/// Turns orders into stored files. A log that fails here is left to the pass that follows, which
/// reads it or lists it as unreadable.
pub fn read() -> anyhow::Result<()> {
    for line in io::stdin().lock().lines() {
        let order: Order = serde_json::from_str(&line?)?;
        let logs = corefit_source::find(&[&order.log]).unwrap_or_default();
        for log in
            logs.iter().filter(|it| it.name == order.log && it.parts[0].name == order.first_part)
        {
            // A task has one core.
            let options = Options { threads: 1, ..Options::default() };
            for (head, run) in summarize(log, Some(order.stamp), options).into_iter().flatten() {
                writeln!(io::stdout(), "{}", BASE64_STANDARD.encode(stored::encode(&head, &run)))?;
            }
        }
    }
    Ok(())
}

pub fn keep(cache: &Cache) -> anyhow::Result<()> {
    for line in io::stdin().lock().lines() {
        cache.keep(BASE64_STANDARD.decode(line?)?)?;
    }
    Ok(())
}
