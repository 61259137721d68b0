//! The command line: one module a command.

mod advice;
mod analyze;
mod cluster;
mod explain;
mod export;
mod input;
mod output;
mod recommend;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measures the cores and memory that a Spark job needs, and recommends its settings.
#[derive(Parser)]
#[command(name = "corefit", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Analyze(analyze::Args),
    Recommend(recommend::Args),
    Explain(explain::Args),
    Export(export::Args),
}

/// Exits with 0 when done, 1 on unusable input and, through clap, 2 on a usage error.
pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Recommend(args) => recommend::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Export(args) => export::run(args),
        Command::Explain(args) => explain::run(args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
