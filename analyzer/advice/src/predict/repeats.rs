//! A stage of one wave has no warm task to show its warm-up. A stream or a loop runs it again.

use std::collections::BTreeMap;

use corefit_record::CpuByKind;
use corefit_run::agent::summary::StageUsage;
use corefit_run::summary::Stage;

/// One later stage may be quick for a reason of its own.
const FEWEST_REPEATS: usize = 2;
/// A repeat reads at least this share of the first's input, which so is no backlog.
const LEAST_INPUT_SHARE: f64 = 0.5;

/// For the first of stages that are alike, by its id, the CPU that its usual repeat took.
pub fn usual_cpu_us<'a>(
    stages_in_order: impl Iterator<Item = &'a Stage>,
    usages: &BTreeMap<u32, &StageUsage>,
) -> BTreeMap<u32, CpuByKind> {
    let mut alike: BTreeMap<_, Vec<(&Stage, CpuByKind)>> = BTreeMap::new();
    for stage in stages_in_order {
        if let Some(usage) = usages.get(&stage.id).filter(|usage| usage.tasks == usage.cold_tasks) {
            let form = (&stage.name, usage.tasks, stage.parent_ids.len());
            alike.entry(form).or_default().push((stage, usage.cpu_us));
        }
    }
    let usual = |stages: &Vec<(&Stage, CpuByKind)>| {
        let ((first, _), later) = stages.split_first()?;
        let least_bytes = LEAST_INPUT_SHARE * first.tasks.input_bytes as f64;
        let repeats = later.iter().filter(|(one, _)| one.tasks.input_bytes as f64 >= least_bytes);
        let mut cpu_us: Vec<CpuByKind> = repeats.map(|(_, cpu_us)| *cpu_us).collect();
        cpu_us.sort_by_key(CpuByKind::own);
        (cpu_us.len() >= FEWEST_REPEATS).then(|| (first.id, cpu_us[cpu_us.len() / 2]))
    };
    alike.values().filter_map(usual).collect()
}
