//! CPU time by what used it.

use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

/// The order is part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CpuKind {
    TaskThreads,
    /// Java and native threads that tasks started.
    TaskHelpers,
    Python,
    /// Child processes other than Python workers.
    Children,
    Gc,
    Jit,
    /// RPC, block transfer and shuffle.
    Network,
    /// The other threads of Spark and of the JVM.
    Services,
    Agent,
    Unclassified,
}

impl CpuKind {
    pub const ALL: [Self; 10] = [
        Self::TaskThreads,
        Self::TaskHelpers,
        Self::Python,
        Self::Children,
        Self::Gc,
        Self::Jit,
        Self::Network,
        Self::Services,
        Self::Agent,
        Self::Unclassified,
    ];

    /// Whether this is work that a task does itself, and so grows with the number of slots.
    pub fn is_own(self) -> bool {
        matches!(self, Self::TaskThreads | Self::TaskHelpers | Self::Python | Self::Children)
    }
}

/// One amount for each kind. The field that holds it names the unit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuByKind([u64; CpuKind::ALL.len()]);

impl CpuByKind {
    pub fn from_fn(amount: impl FnMut(CpuKind) -> u64) -> Self {
        Self(CpuKind::ALL.map(amount))
    }

    pub fn total(&self) -> u64 {
        self.0.iter().fold(0, |sum, amount| sum.saturating_add(*amount))
    }

    pub fn own(&self) -> u64 {
        Self::from_fn(|kind| if kind.is_own() { self[kind] } else { 0 }).total()
    }

    /// What each kind has gained on `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self::from_fn(|kind| self[kind].saturating_sub(earlier[kind]))
    }
}

impl Index<CpuKind> for CpuByKind {
    type Output = u64;

    fn index(&self, kind: CpuKind) -> &u64 {
        &self.0[kind as usize]
    }
}

impl IndexMut<CpuKind> for CpuByKind {
    fn index_mut(&mut self, kind: CpuKind) -> &mut u64 {
        &mut self.0[kind as usize]
    }
}

impl AddAssign for CpuByKind {
    fn add_assign(&mut self, other: Self) {
        *self = Self::from_fn(|kind| self[kind].saturating_add(other[kind]));
    }
}
