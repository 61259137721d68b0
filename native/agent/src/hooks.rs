//! What runs on task threads. It takes no lock, allocates nothing and never waits.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};

use crate::faults;
use crate::kernel::procfs::Schedstat;
use crate::kernel::{Pid, clock};

/// Drained ten times a second, so this takes 20,000 tasks a second.
const CHANNEL_CAPACITY: usize = 4096;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TaskIds {
    pub task_id: u64,
    pub stage_id: u32,
    pub stage_attempt: u32,
}

/// A task thread's clocks at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Clocks {
    pub at_ns: u64,
    pub cpu_ns: u64,
    pub wait_ns: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TaskStart {
    pub ids: TaskIds,
    pub tid: Pid,
    pub clocks: Clocks,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookEvent {
    Started(TaskStart),
    /// Repeats the start, so that a task is whole even if its first event was dropped.
    Ended {
        start: TaskStart,
        clocks: Clocks,
        java_threads_created: u32,
    },
}

/// One for the life of the process, so that hooks need no lock to find it.
static CHANNEL: OnceLock<(Sender<HookEvent>, Receiver<HookEvent>)> = OnceLock::new();
static DROPPED: AtomicU32 = AtomicU32::new(0);

/// The collector's end. It must only `try_recv`: a parked receiver makes senders take a mutex.
pub struct HookEvents(&'static Receiver<HookEvent>);

impl HookEvents {
    /// Forgets what an earlier SparkContext left.
    pub fn open() -> Self {
        let (_, receiver) = CHANNEL.get_or_init(|| {
            let capacity = if faults::is_provoked("tiny-channel") { 1 } else { CHANNEL_CAPACITY };
            crossbeam_channel::bounded(capacity)
        });
        receiver.try_iter().take(CHANNEL_CAPACITY).for_each(drop);
        DROPPED.store(0, Relaxed);
        Self(receiver)
    }

    pub fn drain(&self) -> impl Iterator<Item = HookEvent> + use<> {
        self.0.try_iter().take(CHANNEL_CAPACITY)
    }

    pub fn dropped(&self) -> u32 {
        DROPPED.load(Relaxed)
    }
}

struct TaskThread {
    tid: Pid,
    /// Kept open: reopening costs eight times the read.
    schedstat: Option<File>,
    running: Cell<Option<TaskStart>>,
}

thread_local! {
    static THIS_THREAD: OnceCell<TaskThread> = const { OnceCell::new() };
}

impl TaskThread {
    fn open() -> Self {
        let tid = clock::this_thread_id();
        let mut buffer = [0; 48];
        let mut path = std::io::Cursor::new(&mut buffer[..]);
        let _ = write!(path, "/proc/self/task/{tid}/schedstat");
        let length = path.position() as usize;
        let schedstat = str::from_utf8(&buffer[..length]).ok().and_then(|at| File::open(at).ok());
        Self { tid, schedstat, running: Cell::new(None) }
    }

    fn clocks(&self) -> Option<Clocks> {
        let mut buffer = [0; 64];
        let wait_ns = self.schedstat.as_ref().and_then(|file| {
            let length = file.read_at(&mut buffer, 0).ok()?;
            Some(Schedstat::parse(str::from_utf8(&buffer[..length]).ok()?)?.wait_ns)
        });
        Some(Clocks { at_ns: clock::now_ns(), cpu_ns: clock::this_thread_cpu_ns()?, wait_ns })
    }
}

fn send(event: impl FnOnce(&TaskThread) -> Option<HookEvent>) {
    let Some((sender, _)) = CHANNEL.get() else { return };
    let event = THIS_THREAD.with(|thread| event(thread.get_or_init(TaskThread::open)));
    if event.is_some_and(|event| sender.try_send(event).is_err()) {
        DROPPED.fetch_add(1, Relaxed);
    }
}

pub fn task_started(ids: TaskIds) {
    assert!(!faults::is_provoked("hook-panic"), "provoked in a task hook");
    send(|thread| {
        let start = TaskStart { ids, tid: thread.tid, clocks: thread.clocks()? };
        thread.running.set(Some(start));
        Some(HookEvent::Started(start))
    });
}

/// Does nothing without a start, as for a task that was killed at launch.
pub fn task_ended(java_threads_created: u32) {
    send(|thread| {
        let start = thread.running.take()?;
        Some(HookEvent::Ended { start, clocks: thread.clocks()?, java_threads_created })
    });
}
