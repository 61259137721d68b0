//! Readers of the kernel's counters. They return totals; rates come later.

pub mod cgroup;
pub mod clock;
pub mod procfs;

/// A process or thread id.
pub type Pid = u32;

pub const NS_PER_MS: u64 = 1_000_000;

pub fn mib(bytes: u64) -> u32 {
    u32::try_from(bytes.saturating_add(1 << 19) >> 20).unwrap_or(u32::MAX)
}

/// The number after `key` in lines such as `nr_periods 12` or `VmRSS:   4 kB`.
fn keyed_number(text: &str, key: &str) -> Option<u64> {
    let mut values = text.lines().filter_map(|line| line.strip_prefix(key));
    let value = values.find(|rest| rest.starts_with([' ', '\t']))?;
    value.split_ascii_whitespace().next()?.parse().ok()
}

#[cfg(test)]
pub fn file_tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
