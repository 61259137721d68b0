//! Faults that tests provoke inside a real executor. Without the `faults` feature there are none.

pub fn is_provoked(fault: &str) -> bool {
    cfg!(feature = "faults") && std::env::var("COREFIT_FAULT").is_ok_and(|named| named == fault)
}
