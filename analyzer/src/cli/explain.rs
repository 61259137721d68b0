//! `corefit explain`.

/// Show what Spark asks for, and what the manager grants, displays and enforces.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<()> {
    anyhow::bail!("explain is not built yet")
}
