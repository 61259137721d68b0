//! What the runs show that no setting answers, or that explains one.

mod resources;
mod runs;
mod stages;

pub use self::runs::trend;
use crate::draft::Draft;
use crate::rules::cpu_need::CpuNeed;

pub fn add(draft: &mut Draft, need: Option<&CpuNeed>) {
    resources::add(draft, need);
    stages::add(draft);
    runs::add(draft);
    draft.findings.sort_by_key(|finding| finding.kind);
}
