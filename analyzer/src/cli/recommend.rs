//! `corefit recommend`.

use std::ffi::OsString;

use anyhow::ensure;
use corefit_advice::{Advice, Confidence};
use corefit_allocation::{Allocation, Job, Manager, allocate, yunikorn};
use corefit_config::{Setting, gang, write};

use super::advice::{AdviceArgs, Advised};
use super::output;

const EXAMPLES: &str = "Examples:
  corefit recommend eventlogs/nightly/ > advice.conf
  spark-submit --properties-file advice.conf etl.py
  spark-submit $(corefit recommend eventlogs/nightly/ --as submit) etl.py
  corefit recommend s3://logs/spark-7f3a --as spark-operator";

/// The flags of `spark-submit` that beat a `--conf` of their key, wherever they stand.
const STRONGER_FLAGS: [(&str, &str); 5] = [
    ("spark.executor.memory", "--executor-memory"),
    ("spark.executor.cores", "--executor-cores"),
    ("spark.executor.instances", "--num-executors"),
    ("spark.driver.memory", "--driver-memory"),
    ("spark.driver.cores", "--driver-cores"),
];

/// Print only the settings to change, in the form that your tool reads.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Event logs of one job: files, folders or URLs
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<OsString>,
    /// The form to write
    #[arg(long = "as", value_name = "TARGET", value_enum, default_value = "conf")]
    target: Target,
    #[command(flatten)]
    advice: AdviceArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Target {
    /// spark-defaults.conf, or a file for --properties-file
    Conf,
    /// spark-submit's flags, quoted for a shell
    Submit,
    /// SparkSession.builder calls
    Pyspark,
    /// Kubeflow's SparkApplication
    SparkOperator,
    /// The Apache operator's SparkApplication
    ApacheOperator,
    /// The conf form, with YuniKorn's gang annotations
    Yunikorn,
    /// A %spark.conf paragraph
    Zeppelin,
    /// The body of a Livy request, or of %%configure
    Livy,
    /// EMR's configuration JSON
    Emr,
    /// The flag for gcloud dataproc clusters create
    Dataproc,
    /// The flag for gcloud dataproc jobs submit
    DataprocJob,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let advised = args.advice.advise(&args.logs)?;
    let mut settings = advised.advice.settings();
    let allocation = advised_allocation(&advised)?;
    if args.target == Target::Yunikorn {
        settings.extend(new_gang(&allocation)?);
    } else if !settings.is_empty() {
        let logged = &advised.runs[advised.advice.current_run].settings;
        match gang::resized(|key| logged.get(key)?.clone(), &allocation) {
            Ok(groups) => settings.extend(groups),
            Err(reason) => output::warn(&format!("{reason}; --as yunikorn writes new ones")),
        }
    }
    let write = match args.target {
        Target::Conf | Target::Yunikorn => write::conf,
        Target::Submit => write::submit,
        Target::Pyspark => write::pyspark,
        Target::SparkOperator => write::spark_operator,
        Target::ApacheOperator => write::apache_operator,
        Target::Zeppelin => write::zeppelin,
        Target::Livy => write::livy,
        Target::Emr => write::emr,
        Target::Dataproc => write::dataproc,
        Target::DataprocJob => write::dataproc_job,
    };
    output::write_result(&write(&settings), None)?;
    print_warnings(&advised);
    output::complain(&advised.advice.verdict);
    for note in advice_notes(&advised.advice).into_iter().chain(trap(args.target, &settings)) {
        output::complain(&note);
    }
    Ok(())
}

/// The containers that the job gets once it follows the advice.
pub fn advised_allocation(
    Advised { runs, cluster, advice }: &Advised,
) -> anyhow::Result<Allocation> {
    Ok(allocate(&Job::from_run(&runs[advice.current_run]), cluster, &advice.settings())?)
}

pub fn print_warnings(Advised { runs, advice, .. }: &Advised) {
    for run in runs {
        let name = run.application.id.as_deref().unwrap_or("a run");
        run.warnings.iter().for_each(|warning| output::warn(&format!("{name}: {warning}")));
    }
    advice.warnings.iter().for_each(|warning| output::warn(warning));
}

fn new_gang(allocation: &Allocation) -> anyhow::Result<Vec<Setting>> {
    ensure!(
        allocation.manager == Manager::Kubernetes,
        "YuniKorn schedules pods, and this job's manager is {}: add --manager kubernetes",
        allocation.manager.name()
    );
    let settings = yunikorn::gang_settings(allocation);
    ensure!(
        !settings.is_empty(),
        "the job starts with no pods, so there is no gang: set \
         spark.dynamicAllocation.initialExecutors above 0"
    );
    Ok(settings)
}

/// What the bare settings do not show.
fn advice_notes(advice: &Advice) -> Vec<String> {
    let mut notes = Vec::new();
    let (mut unsure, mut hypothetical) = (Vec::new(), Vec::new());
    for one in &advice.recommendations {
        if one.cut && one.confidence == Confidence::Low {
            unsure.push(one.key.as_str());
        }
        if one.hypothetical {
            hypothetical.push(one.key.as_str());
        }
    }
    if !unsure.is_empty() {
        notes.push(format!("low confidence in the cut of {}", unsure.join(", ")));
    }
    if !hypothetical.is_empty() {
        notes.push(format!("only a container is affected by {}", hypothetical.join(", ")));
    }
    notes
}

/// The way in which these settings could be pasted in this form and still not take effect.
fn trap(target: Target, settings: &[Setting]) -> Option<String> {
    let has = |start: &str| settings.iter().any(|(key, _)| key.starts_with(start));
    let sizes_driver = has("spark.driver.") || has("spark.kubernetes.driver.");
    let note = match target {
        _ if settings.is_empty() => return None,
        Target::Submit => {
            let stronger =
                STRONGER_FLAGS.iter().filter(|(key, _)| settings.iter().any(|s| s.0 == *key));
            let flags: Vec<&str> = stronger.map(|(_, flag)| *flag).collect();
            let note = format!(
                "if your command has {}, take that out: it beats --conf",
                flags.join(" or ")
            );
            return (!flags.is_empty()).then_some(note);
        }
        Target::Pyspark if sizes_driver => {
            "under spark-submit the driver starts before this code: pass its settings as flags"
        }
        Target::Pyspark => "a session that already runs keeps its settings: restart the kernel",
        Target::SparkOperator if has("spark.dynamicAllocation.") => {
            "spec.dynamicAllocation, if it is enabled, beats sparkConf: set the counts there"
        }
        Target::Zeppelin => "restart the Spark interpreter, then run this paragraph first",
        _ => return None,
    };
    Some(note.to_owned())
}
