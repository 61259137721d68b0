//! The `corefit` command.

mod budgets;
mod cli;
mod report;

fn main() -> std::process::ExitCode {
    cli::run()
}
