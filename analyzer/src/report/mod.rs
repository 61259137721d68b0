//! Presents results. Nothing here computes or does I/O.

pub mod analysis;
pub mod explain;
pub mod numbers;
pub mod task_table;
pub mod terminal;
