//! The advice, through its public functions. One binary, since linking is most of a test's cost.

mod cpu;
mod generated;
mod history;
mod memory;
mod prediction;
mod properties;
mod public_logs;
mod recorded;
mod steal;
