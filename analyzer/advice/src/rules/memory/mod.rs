//! Heap, overhead and Python memory, as one container.

mod heap;
mod outside;
mod python;

use corefit_allocation::size::spark_size;
use corefit_allocation::{Container, Manager, Role};
use corefit_run::agent::summary::{MemoryPeaks, Usage};
use corefit_run::summary::{ExhaustedMemory, LoggedMemory, ResourceProfile};

pub use self::heap::gc_share;
pub use self::outside::counted_peak_mib;
use crate::draft::{Draft, Step, container_of};
use crate::history::History;
use crate::kills::Kill;
use crate::observed::Observed;
use crate::{Confidence, Recommendation, Topic};

/// The JVM's own tables for a heap, G1's above all, as a share of it.
const NATIVE_SHARE_OF_HEAP: f64 = 0.05;

/// The executors or the driver.
#[derive(Clone, Copy)]
struct Subject<'a> {
    history: &'a History<'a>,
    role: Role,
}

/// A new size for one setting.
#[derive(Clone)]
struct Wish {
    mib: u64,
    reason: String,
    confidence: Confidence,
    /// It stops a kill, so the largest step does not hold it.
    is_urgent: bool,
    is_speed_up: bool,
}

impl Wish {
    fn new(mib: f64, confidence: Confidence, reason: String) -> Self {
        Self { mib: tidy_mib(mib), reason, confidence, is_urgent: false, is_speed_up: false }
    }
}

/// Rounds up by at most a thirty-second.
fn tidy_mib(mib: f64) -> u64 {
    let mib = mib.ceil().clamp(1.0, 1e12) as u64;
    mib.next_multiple_of((mib.next_power_of_two() / 64).max(8))
}

pub fn advise(draft: &mut Draft) {
    let history = draft.history;
    python::advise(draft, Subject { history, role: Role::Executor });
    container(draft, Subject { history, role: Role::Executor });
    if draft.allocation.manager != Manager::Local {
        container(draft, Subject { history, role: Role::Driver });
    }
}

impl<'a> Subject<'a> {
    fn name(self) -> &'static str {
        if self.role == Role::Executor { "executor" } else { "driver" }
    }

    /// In local mode, tasks run in the driver's heap.
    fn heap_owner(self) -> &'static str {
        let is_local = self.history.latest().allocation.manager == Manager::Local;
        if is_local { "driver" } else { self.name() }
    }

    fn topic(self) -> Topic {
        if self.role == Role::Executor { Topic::ExecutorMemory } else { Topic::DriverMemory }
    }

    fn container<'r>(self, run: &'r Observed) -> &'r Container {
        container_of(&run.allocation, self.role)
    }

    /// A custom profile takes each amount that it does not name from the default one.
    fn inherits(run: &Observed, id: u32, named: fn(&ResourceProfile) -> Option<u64>) -> bool {
        id == 0 || run.run.profiles.iter().any(|it| it.id == id && named(it).is_none())
    }

    fn usages(
        self,
        run: &Observed<'a>,
        named: fn(&ResourceProfile) -> Option<u64>,
    ) -> Vec<&'a Usage> {
        let Some(agent) = &run.run.agent else { return Vec::new() };
        if self.role != Role::Executor {
            return agent.driver.iter().map(|jvm| &jvm.usage).collect();
        }
        let profiles = agent.profiles.iter().filter(|(id, _)| Self::inherits(run, **id, named));
        profiles.map(|(_, usage)| usage).collect()
    }

    fn peaks(
        self,
        run: &Observed<'a>,
        named: fn(&ResourceProfile) -> Option<u64>,
    ) -> Option<MemoryPeaks> {
        self.usages(run, named).iter().filter_map(|usage| usage.memory).reduce(MemoryPeaks::higher)
    }

    fn logged(self, run: &Observed) -> LoggedMemory {
        if self.role != Role::Executor {
            return run.run.driver_memory.clone();
        }
        let mut peaks = LoggedMemory::default();
        for executor in &run.run.executors {
            if Self::inherits(run, executor.profile_id, |profile| profile.heap_mib) {
                peaks.raise_to(&executor.memory);
            }
        }
        peaks
    }

    /// Oldest first, each with whether a later run has since gone well with more of that memory.
    fn kills(
        self,
        memory: ExhaustedMemory,
        size: fn(&Container) -> u64,
    ) -> Vec<(&'a Observed<'a>, Kill, bool)> {
        let runs = &self.history.runs;
        let named: fn(&ResourceProfile) -> Option<u64> = match memory {
            ExhaustedMemory::Heap => |profile| profile.heap_mib,
            _ => |profile| profile.overhead_mib,
        };
        let of_run = |(place, run): (usize, &'a Observed<'a>)| {
            let is_ours =
                |kill: &&Kill| kill.memory == memory && Self::inherits(run, kill.profile_id, named);
            let kill = run.kills.iter().find(is_ours).filter(|_| self.role == Role::Executor)?;
            let is_cure = |later: &Observed| {
                later.doubt().is_none() && size(later.executor()) > size(run.executor())
            };
            Some((run, *kill, runs[place..].iter().any(is_cure)))
        };
        runs.iter().enumerate().filter_map(of_run).collect()
    }
}

/// Call after the cores have changed: before Spark 4.3 they divide Python's limit.
pub fn follow_cores(draft: &mut Draft) {
    python::follow_cores(draft, Subject { history: draft.history, role: Role::Executor });
}

fn container(draft: &mut Draft, subject: Subject) {
    let now = container_of(&draft.allocation, subject.role).clone();
    let heap_key = format!("spark.{}.memory", subject.heap_owner());
    let heap = heap::wish(draft, subject, &now)
        .and_then(|wish| allowed(draft, &heap_key, now.heap_mib, wish));
    let mut refusal = None;
    // What the manager refuses is tried again smaller, and last without the heap's change.
    for (heap_share, overhead_share) in
        [(1.0, 1.0), (0.5, 0.5), (0.25, 0.25), (0.1, 0.1), (0.0, 1.0)]
    {
        let heap = heap.clone().and_then(|wish| part_of(wish, now.heap_mib, heap_share));
        let outcome = settings(draft, subject, &now, &heap_key, heap, overhead_share)
            .and_then(|group| Ok((draft.trial(&group)?, group)));
        match outcome {
            Ok((_, group)) => {
                draft.take_or_warn(group);
                break;
            }
            Err(why) => drop(refusal.get_or_insert(why)),
        }
    }
    let name = subject.name();
    draft.warnings.extend(
        refusal.map(|why| format!("The {name}'s memory is not all as it should be. {why}")),
    );
}

fn allowed(draft: &Draft, key: &str, current_mib: u64, wish: Wish) -> Option<Wish> {
    let mib = match wish.is_urgent && !draft.limits.is_locked(key) {
        true => wish.mib,
        false => draft.limits.nearest(key, current_mib as f64, wish.mib as f64, 1.0) as u64,
    };
    (mib != current_mib).then_some(Wish { mib, ..wish })
}

/// Shrinks a raise. A cut is kept whole, or at a share of 0 dropped.
fn part_of(wish: Wish, current_mib: u64, share: f64) -> Option<Wish> {
    let added_mib = (wish.mib.saturating_sub(current_mib) as f64 * share) as u64;
    let mib = wish.mib.min(current_mib + added_mib);
    (share > 0.0 && mib != current_mib).then_some(Wish { mib, ..wish })
}

fn recommend(subject: Subject, key: &str, current_mib: u64, wish: &Wish) -> Recommendation {
    let step =
        Step { topic: subject.topic(), confidence: wish.confidence, cut: wish.mib < current_mib };
    let one = step.set(key, spark_size(current_mib), spark_size(wish.mib), &wish.reason);
    Recommendation { speed_up: wish.is_speed_up, ..one }
}

fn settings(
    draft: &mut Draft,
    subject: Subject,
    now: &Container,
    heap_key: &str,
    mut heap: Option<Wish>,
    overhead_share: f64,
) -> Result<Vec<Recommendation>, String> {
    let overhead_key = format!("spark.{}.memoryOverhead", subject.name());
    let is_doubtful =
        |wish: &Wish, current_mib| wish.mib < current_mib && wish.confidence == Confidence::Low;
    let leaves_out = draft.history.options.confident_cuts_only;
    if let Some(wish) = heap.take_if(|wish| leaves_out && is_doubtful(wish, now.heap_mib)) {
        leave_out(draft, recommend(subject, heap_key, now.heap_mib, &wish));
    }
    let heap_mib = heap.as_ref().map_or(now.heap_mib, |wish| wish.mib);
    let wanted = outside::wish(draft, subject, now, heap_mib);
    let mut overhead = (wanted.clone())
        .and_then(|wish| allowed(draft, &overhead_key, now.overhead_mib, wish))
        .and_then(|wish| part_of(wish, now.overhead_mib, overhead_share));
    // Unused heap is all that stands behind an overhead which may not grow enough.
    if wanted.is_some_and(|wish| wish.mib > overhead.as_ref().map_or(now.overhead_mib, |it| it.mib))
    {
        heap.take_if(|wish| wish.mib < now.heap_mib);
    }
    if let Some(wish) = overhead.take_if(|wish| leaves_out && is_doubtful(wish, now.overhead_mib)) {
        leave_out(draft, recommend(subject, &overhead_key, now.overhead_mib, &wish));
    }
    let group = |heap: &Option<Wish>, overhead: &Option<Wish>| -> Vec<Recommendation> {
        let heap = heap.iter().map(|wish| recommend(subject, heap_key, now.heap_mib, wish));
        let overhead = overhead.iter().map(|wish| Recommendation {
            hypothetical: now.hypothetical,
            cut: wish.mib < now.overhead_mib
                || (wish.mib == now.overhead_mib && heap_mib < now.heap_mib),
            ..recommend(subject, &overhead_key, now.overhead_mib, wish)
        });
        heap.chain(overhead).collect()
    };
    let after = |group: &[Recommendation]| {
        draft.trial(group).map(|allocation| container_of(&allocation, subject.role).clone())
    };
    let mut new = after(&group(&heap, &overhead))?;
    // An overhead that Spark computes falls with the heap, on no evidence.
    if let Some(wish) =
        heap.as_ref().filter(|_| overhead.is_none() && new.overhead_mib < now.overhead_mib)
    {
        let reason =
            "Spark would lower it with the heap, which the runs do not support.".to_owned();
        overhead = Some(Wish { mib: now.overhead_mib, reason, ..wish.clone() });
        new = after(&group(&heap, &overhead))?;
    }
    if draft.allocation.manager == Manager::Yarn && now.placed {
        if new.granted_mib == now.granted_mib
            && new.heap_mib <= now.heap_mib
            && new.overhead_mib <= now.overhead_mib
        {
            return Ok(Vec::new());
        }
        let spare_mib = new.granted_mib.saturating_sub(new.requested_mib);
        let note = format!(" YARN rounds the container up to {} MiB", new.granted_mib);
        match (&mut heap, &mut overhead) {
            (Some(wish), Some(_)) if spare_mib > 0 && wish.mib < now.heap_mib => {
                wish.mib = (wish.mib + spare_mib).min(now.heap_mib);
                wish.reason += &format!("{note}, and the heap keeps what that leaves.");
            }
            (_, Some(wish)) if new.granted_mib == now.granted_mib => {
                wish.reason += &format!("{note} as before, so this costs nothing.");
            }
            (_, Some(wish)) if spare_mib > 0 => {
                wish.reason += &format!("{note}, which leaves {spare_mib} more for free.");
            }
            _ => {}
        }
        heap.take_if(|wish| wish.mib == now.heap_mib);
        overhead.take_if(|wish| heap.is_none() && wish.mib == now.overhead_mib);
    }
    Ok(group(&heap, &overhead))
}

fn leave_out(draft: &mut Draft, cut: Recommendation) {
    draft.left_out.retain(|earlier| earlier.key != cut.key);
    draft.left_out.push(cut);
}

fn as_mib(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
