//! Each rule adds to the draft, and sees what the ones before it did.

pub mod cpu;
pub mod cpu_need;
pub mod driver_cpu;
pub mod idle;
pub mod memory;
pub mod pins;

/// A cut smaller than this is not worth a change, so that advice taken twice settles.
const LEAST_CUT_SHARE: f64 = 0.1;

fn is_worth_cutting(current: f64, value: f64) -> bool {
    value <= current * (1.0 - LEAST_CUT_SHARE)
}
