//! Keeps a repeated read within a share of one core, however costly the read turns out to be.

use crate::kernel::clock;

/// A bucket of CPU time that fills at the allowed rate.
pub struct Pacer {
    wall_ns_per_cpu_ns: u64,
    burst_wall_ns: u64,
    /// When everything spent so far will have been earned.
    paid_at_ns: u64,
}

impl Pacer {
    /// Time that was not used is saved for `burst_s` seconds.
    pub fn new(percent_of_a_core: f64, burst_s: u64) -> Self {
        Self {
            wall_ns_per_cpu_ns: (100.0 / percent_of_a_core) as u64,
            burst_wall_ns: burst_s * 1_000_000_000,
            paid_at_ns: 0,
        }
    }

    pub fn allows(&self, now_ns: u64) -> bool {
        self.paid_at_ns <= now_ns + self.burst_wall_ns
    }

    pub fn charge(&mut self, now_ns: u64, cpu_ns: u64) {
        self.paid_at_ns = self.paid_at_ns.max(now_ns) + cpu_ns * self.wall_ns_per_cpu_ns;
    }
}

/// Runs `work`, and also returns the CPU time that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let before_ns = clock::this_thread_cpu_ns();
    let result = work();
    let cost_ns = clock::this_thread_cpu_ns().zip(before_ns).map(|(after, before)| after - before);
    (result, cost_ns.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_read_is_spaced_out_to_its_share() {
        let mut pacer = Pacer::new(0.1, 10);
        let (tick_ns, cost_ns) = (100_000_000, 20_000_000);
        let mut reads = 0;
        for now_ns in (0..10_000).map(|tick| tick * tick_ns) {
            if pacer.allows(now_ns) {
                pacer.charge(now_ns, cost_ns);
                reads += 1;
            }
        }
        // 0.1% of 1,000 s is 50 reads of 20 ms; the burst pays for one more.
        assert_eq!(reads, 51);
    }
}
