//! Faults that tests provoke inside a real executor. Without the `faults` feature there are none.

/// The file that `COREFIT_FAULT_FILE` names holds the fault, so that one JVM can meet several.
pub fn is_provoked(fault: &str) -> bool {
    let named = || std::fs::read_to_string(std::env::var_os("COREFIT_FAULT_FILE")?).ok();
    cfg!(feature = "faults") && named().is_some_and(|named| named == fault)
}
