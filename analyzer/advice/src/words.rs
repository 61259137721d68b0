//! Figures as they stand in a sentence.

pub use corefit_allocation::size::counted;

pub fn number(value: f64) -> String {
    ((value * 100.0).round() / 100.0 + 0.0).to_string()
}

pub fn cores(value: f64) -> String {
    counted(number(value), "core")
}

pub fn percent(share: f64) -> String {
    let decimals = usize::from((0.0005..0.0095).contains(&share.abs()));
    format!("{:.decimals$}%", share.abs() * 100.0)
}

/// `12% more`, `3% less` or `the same`.
pub fn more_or_less(share: f64) -> String {
    match share {
        0.005.. => format!("{} more", percent(share)),
        ..-0.005 => format!("{} less", percent(share)),
        _ => "the same".to_owned(),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..20.0 => format!("{seconds:.1} s"),
        ..180.0 => format!("{seconds:.0} s"),
        ..10_800.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn mib(amount: f64) -> String {
    match amount {
        ..10_240.0 => format!("{amount:.0} MiB"),
        _ => format!("{:.1} GiB", amount / 1024.0),
    }
}

pub fn bytes(amount: u64) -> String {
    mib(amount as f64 / f64::from(1 << 20))
}
