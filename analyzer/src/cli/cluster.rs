//! Cluster facts given on the command line.
