//! Turns a Spark event log into a run summary.

pub mod agent;
pub mod summary;
