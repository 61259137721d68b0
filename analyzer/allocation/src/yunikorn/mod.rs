//! YuniKorn's gangs and queues.

mod gang;

pub use gang::{DRIVER_GROUP, EXECUTOR_GROUP, TaskGroup, gang_settings, task_groups};
