//! Reads the logs named on the command line.
