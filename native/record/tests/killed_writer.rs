//! A writer that is killed at any moment leaves every whole record, and no torn one.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;

use corefit_record::ring::{self, Ring};
use corefit_record::{Record, Windows};
use memmap2::MmapMut;

const KILLS: u64 = 1000;
const FOLDER_VARIABLE: &str = "COREFIT_TEST_WRITER_FOLDER";
const LONGEST_CPU: u32 = 3000;

/// Long and of varying length, so that many kills land within a copy and at a wrap.
fn record(sequence: u32) -> Record {
    let length = sequence.wrapping_mul(2_654_435_761) % LONGEST_CPU;
    let cpu = vec![sequence as u8; length as usize];
    Record::Windows(Windows { first: sequence.into(), cpu, ..Windows::default() })
}

fn write_for_ever(folder: &str) -> ! {
    let create = |name| File::create_new(format!("{folder}/{name}")).unwrap();
    let mut ring = Ring::in_file(&create("ring"), 0, 1).unwrap();
    let counter = create("written");
    counter.set_len(4).unwrap();
    // SAFETY: the file is this test's own, and the parent reads it only after the kill.
    let mut written = unsafe { MmapMut::map_mut(&counter) }.unwrap();
    for sequence in 0.. {
        assert!(ring.push(&record(sequence)));
        ring.acknowledge(ring.unsent_bytes());
        compiler_fence(Ordering::SeqCst);
        // SAFETY: the map is four bytes at the start of a page. One store cannot be half done.
        unsafe { written.as_mut_ptr().cast::<u32>().write_volatile(sequence + 1) };
        if sequence == 0 {
            println!("\nwriting");
        }
    }
    unreachable!()
}

#[test]
fn a_thousand_kills_lose_no_whole_record() {
    if let Ok(folder) = std::env::var(FOLDER_VARIABLE) {
        write_for_ever(&folder);
    }
    let mut wrapped = 0;
    for kill in 0..KILLS {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Command::new(std::env::current_exe().unwrap())
            .arg("--nocapture")
            .env(FOLDER_VARIABLE, folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(writer.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "writing"));
        std::thread::sleep(Duration::from_micros(kill * 7919 % 4000));
        writer.kill().unwrap();
        writer.wait().unwrap();

        let read = |name| std::fs::read(folder.path().join(name)).unwrap();
        let written = u32::from_ne_bytes(read("written").try_into().unwrap());
        let frames = ring::read(&read("ring")).unwrap().frames;
        assert!(frames.iter().all(|frame| frame.record == record(frame.sequence)), "a torn record");
        let sequences: Vec<u32> = frames.iter().map(|frame| frame.sequence).collect();
        // The first record is pinned. Of the others, the newest fit whatever their lengths.
        let surely_fit = ring::MIN_BYTES as u32 / (LONGEST_CPU + 30) - 3;
        for sequence in [0].into_iter().chain(written.saturating_sub(surely_fit)..written) {
            assert!(
                sequences.contains(&sequence),
                "{sequence} of {written} is not in {sequences:?}"
            );
        }
        assert!(sequences.is_sorted_by(|a, b| a < b) && sequences.last() <= Some(&written));
        wrapped += u64::from(sequences.len() < written as usize);
    }
    assert!(wrapped > 0, "no kill came after the ring had wrapped");
}
