//! Classes the free text in which Spark says why an executor went.

use crate::summary::{ExhaustedMemory, Loss, LossCause};

/// Spark's own exit code for a JVM that ran out of memory.
const EXIT_OUT_OF_MEMORY: i32 = 52;
const YARN_PREEMPTED: i32 = -102;
const YARN_OVER_VIRTUAL_LIMIT: i32 = -103;
const YARN_OVER_PHYSICAL_LIMIT: i32 = -104;

pub(super) fn classify(reason: &str) -> Loss {
    let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = reason.to_lowercase();
    let exit_code = exit_code(&text);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let exited = |code| exit_code == Some(code);
    // YARN's message gives the use of both kinds of memory, so only these phrases tell them apart.
    let cause = if exited(YARN_OVER_VIRTUAL_LIMIT)
        || says(&["exceeding virtual memory", "beyond virtual memory", "the 'virtual' memory"])
        || (says(&["exceeding memory limits"]) && says(&["virtual"]) && !says(&["physical"]))
    {
        LossCause::Memory(ExhaustedMemory::Virtual)
    } else if exited(YARN_OVER_PHYSICAL_LIMIT)
        || says(&[
            "killed by yarn for exceeding",
            "beyond physical memory",
            "the 'physical' memory",
        ])
        || says(&["oomkilled"])
    {
        LossCause::Memory(ExhaustedMemory::Container)
    } else if exited(EXIT_OUT_OF_MEMORY) || says(&["java heap space", "gc overhead limit"]) {
        LossCause::Memory(ExhaustedMemory::Heap)
    } else if exited(YARN_PREEMPTED) || says(&["preempt", "spot instance"]) {
        LossCause::Preemption
    } else if says(&["killed by driver", "explicit termination request", "spark scale down"]) {
        LossCause::Deliberate
    } else if says(&["evict", "node was low on resource", "decommission", "node shutdown"]) {
        LossCause::Eviction
    } else {
        // That includes 137: any SIGKILL gives it, not only the kernel's for memory.
        LossCause::Unknown
    };
    Loss { cause, exit_code, reason: super::shorten(&reason) }
}

/// The first that the text gives. YARN's status comes before the code of the process.
fn exit_code(text: &str) -> Option<i32> {
    let leads = ["exit status", "exit code", "exited with code", "exitcode"];
    let after_leads = leads.iter().flat_map(|lead| text.match_indices(lead));
    let codes = after_leads.filter_map(|(at, lead)| {
        let rest = text[at + lead.len()..].trim_start_matches([' ', ':', '=']);
        let rest = rest.strip_prefix("is ").unwrap_or(rest);
        let number = rest.split(|c: char| c != '-' && !c.is_ascii_digit()).next()?;
        Some((at, number.parse().ok()?))
    });
    codes.min().map(|(_, code)| code)
}
