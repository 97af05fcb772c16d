//! The SQLite store remembers what it has read, and must never give what has changed since.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gcs_intermediary::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const KEYS: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Debug)]
enum Step {
    Put(usize, u8),
    Delete(usize),
    /// A batch that changes nothing, since its condition fails.
    Conflict,
    Advance,
    Read,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (0..KEYS.len(), any::<u8>()).prop_map(|(key, value)| Step::Put(key, value)),
        (0..KEYS.len()).prop_map(Step::Delete),
        Just(Step::Conflict),
        Just(Step::Advance),
        Just(Step::Read),
        Just(Step::Read),
    ]
}

fn batch_for(step: &Step) -> Batch {
    let mut batch = Batch::default();
    match *step {
        Step::Put(key, value) => batch.put(KEYS[key].into(), Expect::Any, vec![value]),
        Step::Delete(key) => batch.delete(KEYS[key].into(), Expect::Any),
        Step::Conflict => batch.expect_revision = Some(u64::MAX),
        Step::Advance => batch.advance_revision = true,
        Step::Read => {}
    }
    batch
}

async fn contents(store: &dyn Store) -> (u64, Vec<Option<Vec<u8>>>) {
    let mut values = Vec::new();
    for key in KEYS {
        values.push(store.get(key).await.unwrap().map(|record| record.value));
    }
    (store.revision().await.unwrap(), values)
}

#[test]
fn each_of_two_stores_on_one_file_reads_at_once_what_either_has_committed() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let stores = [0, 1].map(|_| SqliteStore::open(folder.path().join("store.db")).unwrap());
    let model = MemoryStore::new();

    let take = async |steps: Vec<(usize, Step)>| {
        for (which, step) in steps {
            let store = &stores[which];
            if matches!(step, Step::Read) {
                assert_eq!(contents(store).await, contents(&model).await);
            } else {
                assert_eq!(
                    store.commit(batch_for(&step)).await.unwrap(),
                    model.commit(batch_for(&step)).await.unwrap()
                );
            }
        }
    };

    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(27),
        failure_persistence: None,
        ..Config::default()
    };
    let run = |steps| {
        runtime.block_on(take(steps));
        Ok(())
    };
    TestRunner::new(config).run(&vec((0..2_usize, step()), 1..40), run).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_keeps_committing_never_reads_less_than_another_has_committed() {
    const LAST: u64 = 1500;
    let folder = tempfile::tempdir().unwrap();
    let [own, other] =
        [0, 1].map(|_| Arc::new(SqliteStore::open(folder.path().join("store.db")).unwrap()));
    let committed = Arc::new(AtomicU64::new(0));

    let counted = Arc::clone(&committed);
    let counting = tokio::spawn(async move {
        for count in 1..=LAST {
            assert_eq!(other.commit(batch_for(&Step::Advance)).await.unwrap(), Commit::Applied);
            counted.store(count, Ordering::SeqCst);
        }
    });

    for step in [Step::Put(0, 1), Step::Conflict].iter().cycle() {
        let at_least = committed.load(Ordering::SeqCst);
        assert!(own.revision().await.unwrap() >= at_least);
        if counting.is_finished() {
            break;
        }
        let _ = own.commit(batch_for(step)).await.unwrap();
    }
    counting.await.unwrap();
    assert_eq!(own.revision().await.unwrap(), LAST);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_journal_does_not_keep_growing_while_two_stores_keep_writing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");

    let keep_writing =
        async |chain: &'static str, store: SqliteStore, journal: std::path::PathBuf| {
            let mut largest = 0;
            for sequence in 1..=15_000 {
                let mut batch = Batch::default();
                batch.appends.push(LogEntry::new(chain.into(), sequence, vec![b'x'; 1500]));
                assert_eq!(store.commit(batch).await.unwrap(), Commit::Applied);
                largest = largest.max(std::fs::metadata(&journal).unwrap().len());
            }
            largest
        };
    let writers = ["one", "two"].map(|chain| {
        tokio::spawn(keep_writing(
            chain,
            SqliteStore::open(&path).unwrap(),
            path.with_extension("db-wal"),
        ))
    });

    // Without checkpoints it would have over 350 MiB.
    for writer in writers {
        let largest = writer.await.unwrap();
        assert!(largest < 160 << 20, "{largest} bytes");
    }
}
