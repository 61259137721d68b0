//! Writes Spark settings in the forms that other tools read, and edits config files. No I/O.

pub mod edit;
pub mod gang;
mod kubeflow;
mod quote;
mod tree;
pub mod write;

/// A Spark key and its value, as Spark takes them.
pub type Setting = (String, String);
