//! Presents results. Nothing here computes or does I/O.

pub mod explain;
pub mod terminal;
