//! The report as one screen of a terminal.

use corefit_advice::Recommendation;

use super::headline::describe;
use super::{Analysis, StageRow, stage_rows};
use crate::report::numbers::{count, duration};
use crate::report::terminal::Align::{Left, Right};
use crate::report::terminal::{paragraph, shorten, table};

const SHOWN_STAGES: usize = 5;
const SHOWN_FINDINGS: usize = 4;

pub fn text(analysis: &Analysis) -> String {
    let title = format!("{}: {}", shorten(analysis.title(), 40), analysis.subtitle());
    let sections = [
        paragraph("", &title) + &paragraph("", &analysis.advice.verdict),
        headline(analysis),
        settings(analysis),
        findings(analysis),
        stages(analysis),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn headline(analysis: &Analysis) -> String {
    let mut rows = vec![["", "measured", "reserved"].map(String::from).to_vec()];
    let figures = analysis.headline().into_iter();
    rows.extend(figures.map(|row| vec![row.name.to_owned(), row.measured, row.reserved]));
    table(&[Left, Left, Left], &rows) + &paragraph("  ", &analysis.headline_notes().join(" "))
}

fn settings(analysis: &Analysis) -> String {
    let advice = analysis.advice;
    let mut text = String::new();
    if !advice.recommendations.is_empty() {
        text += "Settings to change\n";
        text.extend(advice.recommendations.iter().map(setting));
        text.extend(analysis.prediction().map(|sentence| paragraph("  ", &sentence)));
    }
    for offer in &advice.options {
        let pairs = offer.settings.iter().map(|one| format!("{}={}", one.key, one.value));
        let pairs = pairs.collect::<Vec<_>>().join(", ");
        let change = offer.change.map(|change| format!(" Predicted: {}.", describe(&change)));
        let sentences = format!("{} ({pairs}). {}", offer.title, offer.reason);
        text += &paragraph("  Option: ", &(sentences + &change.unwrap_or_default()));
    }
    text
}

fn setting(one: &Recommendation) -> String {
    let labels = [
        Some(format!("{} confidence", one.confidence.name())),
        one.speed_up.then(|| "a speed-up".to_owned()),
        one.hypothetical.then(|| "for a container".to_owned()),
    ];
    let change = format!(
        "{}  {} -> {}  ({})",
        one.key,
        one.current.as_deref().unwrap_or("unset"),
        one.value,
        labels.into_iter().flatten().collect::<Vec<_>>().join(", ")
    );
    paragraph("  ", &change) + &paragraph("      ", &one.reason)
}

fn findings(analysis: &Analysis) -> String {
    let findings = analysis.findings();
    if findings.is_empty() {
        return String::new();
    }
    let mut text = "Findings\n".to_owned();
    text.extend(findings.iter().take(SHOWN_FINDINGS).map(|finding| paragraph("  - ", finding)));
    if let Some(more @ 1..) = findings.len().checked_sub(SHOWN_FINDINGS) {
        text +=
            &format!("  {} in the JSON and HTML reports.\n", count(more as u64, "more finding"));
    }
    text
}

fn stages(analysis: &Analysis) -> String {
    let stages = stage_rows(analysis.run());
    if stages.is_empty() {
        return String::new();
    }
    let header = ["stage", "tasks", "task time", "cores/task", "threads/task", "name"];
    let mut rows = vec![header.map(String::from).to_vec()];
    rows.extend(stages.iter().take(SHOWN_STAGES).map(stage));
    "Stages with the most task time\n".to_owned()
        + &table(&[Right, Right, Right, Right, Right, Left], &rows)
}

fn stage(row: &StageRow) -> Vec<String> {
    let at_least = if row.measured.is_none() { ">= " } else { "" };
    let threads = row.measured.and_then(|stage| stage.threads_per_task());
    vec![
        row.id.to_string(),
        row.tasks.to_string(),
        duration(row.task_seconds),
        row.cores_per_task.map_or("-".to_owned(), |cores| format!("{at_least}{cores:.2}")),
        threads.map_or("-".to_owned(), |threads| format!("{threads:.1}")),
        without_folders(row.name),
    ]
}

/// PySpark names a stage `collect at /long/path/job.py:12`, of which the end tells the most.
fn without_folders(name: &str) -> String {
    match name.split_once(" at /").and_then(|(call, path)| Some((call, path.rsplit('/').next()?))) {
        Some((call, file)) => format!("{call} at {file}"),
        None => name.to_owned(),
    }
}
