//! The `explain` report.
