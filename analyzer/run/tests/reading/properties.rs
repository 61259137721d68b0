//! Generated inputs, from a fixed seed. The fuzzers in `fuzz/` explore further.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use corefit_record::{FORMAT_VERSION, batch};
use corefit_run::agent::AgentFold;
use corefit_source::codec;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::encode::{CODECS, Codec};
use crate::text::{START_MS, Task, log_of, tasks};
use crate::{figures, read, try_read};

/// The text up to the first fault, and whether there was none.
fn decode(stored: &[u8]) -> (Vec<u8>, bool) {
    let mut text = Vec::new();
    let decoded = codec::decode(stored, |_| {});
    let is_whole = decoded.is_ok_and(|mut decoded| decoded.read_to_end(&mut text).is_ok());
    (text, is_whole)
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    // Noise is stored raw, and repeats are compressed.
    let stretch = (vec(any::<u8>(), 1..60), 1..20_usize).prop_map(|(noise, n)| noise.repeat(n));
    vec(stretch, 1..8).prop_map(|stretches| [b"{", &*stretches.concat()].concat())
}

fn task() -> impl Strategy<Value = Task> {
    let amount = || prop_oneof![-1..10_000_i64, any::<i64>()];
    let reason =
        select(&[r#""Reason":"Success""#, r#""Reason":"Success""#, r#""Reason":"TaskKilled""#][..]);
    let executor = select(&["1", "2", "driver", "a\"b", "é"][..]);
    let place = (0..30_u64, 0..3_u64, executor, any::<bool>(), 0..9_000_u64, 0..9_000_u64);
    (place, reason, proptest::option::of((amount(), amount())), 0..1_u64 << 62).prop_map(
        |((id, stage, executor, speculative, delay_ms, slot_ms), reason, metrics, heap_bytes)| {
            let (executor, launch_ms) = (executor.to_owned(), START_MS + delay_ms);
            Task {
                id,
                stage,
                executor,
                speculative,
                launch_ms,
                slot_ms,
                reason,
                metrics,
                heap_bytes,
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn joined_streams_decode_to_their_text(
        codec in select(&CODECS[..]), first in text(), second in text(), block in 50..3_000_usize,
    ) {
        let stored = [codec.in_blocks(&first, block).0, codec.in_blocks(&second, block).0].concat();
        prop_assert_eq!(decode(&stored), ([first, second].concat(), true));
    }

    #[test]
    fn a_cut_stream_gives_only_its_own_text(
        codec in select(&CODECS[..]), text in text(), block in 50..3_000_usize, cut: Index,
    ) {
        let stored = codec.in_blocks(&text, block).0;
        prop_assert!(text.starts_with(&decode(&stored[..cut.index(stored.len())]).0));
    }

    #[test]
    fn lz4_never_gives_damaged_text(text in text(), place: Index, change in 1..=u8::MAX) {
        let mut stored = Codec::Lz4.in_blocks(&text, 500).0;
        // Without its first magic, a file is not lz4.
        *place.get_mut(&mut stored[8..]) ^= change;
        let (decoded, is_whole) = decode(&stored);
        prop_assert!(text.starts_with(&decoded) && (!is_whole || decoded == text));
    }

    #[test]
    fn damage_in_any_codec_never_adds_tasks(
        codec in select(&CODECS[..]), changes in vec(any::<(Index, u8)>(), 1..6),
    ) {
        let mut stored = codec.in_blocks(log_of(&tasks(0..4)).as_bytes(), 1_500).0;
        for (place, byte) in changes {
            *place.get_mut(&mut stored) = byte;
        }
        prop_assert!(try_read(stored).map_or(0, |run| run.tasks.attempts) <= 4);
    }

    #[test]
    fn the_quick_reader_agrees_with_the_json_parser(tasks in vec(task(), 0..12)) {
        let text = log_of(&tasks.iter().map(Task::lines).collect::<String>());
        let run = read(&text);
        // The quick reader takes only lines that begin exactly as Spark writes them.
        prop_assert_eq!(figures(&run), figures(&read(text.replace("\n{", "\n{ "))));
        let ids: std::collections::HashSet<u64> = tasks.iter().map(|task| task.id).collect();
        prop_assert_eq!(run.tasks.attempts, ids.len() as u64);
    }

    #[test]
    fn the_order_of_task_events_does_not_change_totals(
        lines in Just(tasks(0..8).lines().map(|line| format!("{line}\n")).collect::<Vec<_>>())
            .prop_shuffle(),
    ) {
        prop_assert_eq!(read(log_of(&lines.concat())).tasks, read(log_of(&tasks(0..8))).tasks);
    }

    #[test]
    fn noise_is_never_taken_for_agent_records(noise in vec(any::<u8>(), 1..300), framed: bool) {
        let bytes = if framed { batch::encode(7, &noise) } else { noise };
        let records = BASE64_STANDARD.encode(bytes);
        prop_assert!(AgentFold::default().accept_event(FORMAT_VERSION.into(), &records).is_err());
    }
}
