//! The JNI library that measures a Spark JVM and its descendants.
//!
//! Task threads call `hooks`, which only send. One `collector` thread reads the kernel, and writes
//! records to the `outbox`, from which a Java thread ships them.

#![cfg(target_os = "linux")]

mod agent;
mod collector;
mod cpu;
mod faults;
mod gauges;
mod hooks;
mod jni_api;
mod kernel;
mod memory;
mod outbox;
mod pacer;
