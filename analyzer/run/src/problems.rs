//! Counts what had to be skipped, and words it as a few warnings however much there is.

use crate::agent::AgentEventError;

/// How many places one warning names.
pub(crate) const MAX_PLACES: usize = 5;
const MAX_NOTES: usize = 20;

#[derive(Default)]
pub(crate) struct Problems {
    pub damaged_lines: Tally,
    damaged_records: Tally,
    newer_format: Option<(AgentEventError, Tally)>,
    notes: Vec<String>,
    notes_omitted: u64,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub count: u64,
    places: Vec<String>,
    has_more_places: bool,
}

impl Tally {
    pub fn add(&mut self, count: u64, place: impl FnOnce() -> String) {
        self.count = self.count.saturating_add(count);
        if self.places.len() < MAX_PLACES {
            self.places.push(place());
        } else {
            self.has_more_places = true;
        }
    }

    fn skipped(&self, noun: &str) -> String {
        let more = if self.has_more_places { " and more" } else { "" };
        format!("skipped {} at {}{more}", counted(self.count, noun), self.places.join(", "))
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Problems {
    pub fn note(&mut self, sentence: String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(sentence);
        } else {
            self.notes_omitted += 1;
        }
    }

    pub fn agent_error(&mut self, error: AgentEventError, place: impl FnOnce() -> String) {
        match error {
            AgentEventError::Damaged(count) => self.damaged_records.add(count, place),
            error => self.newer_format.get_or_insert((error, Tally::default())).1.add(1, place),
        }
    }

    pub fn into_warnings(self) -> Vec<String> {
        let mut warnings = self.notes;
        if self.notes_omitted > 0 {
            warnings.push(format!("{} not shown", counted(self.notes_omitted, "more warning")));
        }
        if self.damaged_lines.count > 0 {
            warnings.push(self.damaged_lines.skipped("damaged line"));
        }
        if self.damaged_records.count > 0 {
            warnings.push(self.damaged_records.skipped("damaged agent record"));
        }
        if let Some((error, tally)) = self.newer_format {
            warnings.push(format!("{}: {error}", tally.skipped("agent event")));
        }
        warnings
    }
}
