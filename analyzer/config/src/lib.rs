//! Writes Spark settings in the forms that other tools read, and edits config files. No I/O.

mod kubeflow;
mod quote;
pub mod write;

/// A Spark key and its value, as Spark takes them.
pub type Setting = (String, String);
