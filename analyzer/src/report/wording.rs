//! Phrases that the HTML and Markdown reports share.

use corefit_advice::{Offer, Recommendation};

use super::terminal::{inert, shorten};

pub fn labels(one: &Recommendation) -> Vec<&'static str> {
    let labels =
        [one.speed_up.then_some("a speed-up"), one.hypothetical.then_some("for a container")];
    labels.into_iter().flatten().collect()
}

pub fn offer_text(offer: &Offer) -> String {
    let change = offer.change.map(|change| {
        format!(
            " Predicted: time {:+.0}%, cost {:+.0}%.",
            change.time_share * 100.0,
            change.cost_share * 100.0
        )
    });
    offer.reason.clone() + &change.unwrap_or_default()
}

pub fn short_stage_name(name: &str) -> String {
    shorten(&inert(name), 100)
}
