//! Finds the files that were installed with corefit and with Spark.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;

const JAR: &str = "corefit-agent.jar";

/// Beside the binary, as in `dist/` and the tarball, or in `share/`, where a wheel puts it.
pub fn agent_jar() -> anyhow::Result<PathBuf> {
    let binary = env::current_exe().and_then(|path| path.canonicalize());
    let binary = binary.context("cannot tell where corefit is installed: give --agent-jar")?;
    let beside = binary.with_file_name(JAR);
    let shared = binary.ancestors().nth(2).map(|prefix| prefix.join("share/corefit").join(JAR));
    [Some(beside.clone()), shared].into_iter().flatten().find(|jar| jar.is_file()).with_context(|| {
        format!(
            "this corefit came without the agent's jar, as it does from cargo install. Run `make \
             jar` in a clone of corefit on Linux, or take the jar from a corefit tarball. Then copy \
             it to {}, or name it with --agent-jar",
            beside.display()
        )
    })
}

/// The file that the `spark-submit` on the PATH would read, if there is one.
pub fn spark_defaults() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = variable("SPARK_CONF_DIR")
        .or_else(|| Some(variable("SPARK_HOME")?.join("conf")))
        .or_else(|| conf_folder(&spark_submit()?))?;
    Some(folder.join("spark-defaults.conf")).filter(|file| file.is_file())
}

fn spark_submit() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&path).map(|folder| folder.join("spark-submit"));
    candidates.find(|file| file.is_file())?.canonicalize().ok()
}

fn conf_folder(spark_submit: &Path) -> Option<PathBuf> {
    let prefix = spark_submit.ancestors().nth(2)?;
    if prefix.join("jars").is_dir() {
        return Some(prefix.join("conf"));
    }
    // pip puts the launcher apart from Spark itself.
    if spark_submit.with_file_name("find_spark_home.py").is_file() {
        let pythons = prefix.join("lib").read_dir().ok()?.flatten().map(|entry| entry.path());
        let packages = pythons.flat_map(|it| [it.join("site-packages"), it.join("dist-packages")]);
        return packages.map(|it| it.join("pyspark/conf")).find(|folder| folder.is_dir());
    }
    // EMR, Dataproc and Cloudera have a wrapper, which sets SPARK_HOME itself.
    Some(PathBuf::from("/etc/spark/conf"))
}
