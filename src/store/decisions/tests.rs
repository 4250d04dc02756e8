//! What a request cannot bring about in a short test: old decisions, many segments, and steps that are repeated.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::value::RawValue;

use super::frame::{self, FORMAT, Header};
use super::segments::FOLDER;
use crate::base::Code;
use crate::model::Model;
use crate::scoring::{Ask, LoggedRows, Scorer, json};
use crate::store::clock::MICROSECONDS_A_DAY;
use crate::store::{
    Action, Adding, Author, Deletion, DraftDataset, Erased, LogSetting, OutcomeKeys, Page, StorageOptions, Store,
    StoreOptions, Upload,
};

struct Log {
    store: Arc<Store>,
    scorer: Scorer,
    folder: tempfile::TempDir,
}

impl Log {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let storage = StorageOptions { storage_url: None, s3_instance_credentials: false, cache_bytes: 0 };
        let options = StoreOptions { data_dir: folder.path().into(), database_url: None, storage };
        let store = Arc::new(Store::open(&options).await.unwrap());
        let document = r#"{"intercept": {"estimate": 0}, "coefficients": [{"feature": "x", "estimate": 0.001}]}"#;
        let model = Model::import(document.as_bytes()).unwrap();
        let scorer = Scorer::new(&model).unwrap();
        store.add_version("m", &model, Adding::new(Action::Import)).await.unwrap();
        store.set_log("m", &LogSetting { key: "id".into(), days: 10 }, Author::default()).await.unwrap();
        Self { store, scorer, folder }
    }

    /// One decision for each key, made some days ago and kept for ten.
    fn frame(&self, keys: &[String], x: f64, days_ago: i64) -> Vec<u8> {
        let mut rows = LoggedRows::default();
        let record = format!("{{\"x\": {x}}}");
        let ask = Ask { is_logged: true, ..Ask::default() };
        for key in keys {
            json::score(&self.scorer, record.as_bytes(), ask, |prediction| rows.push(key, prediction)).unwrap();
        }
        let at = self.store.clock.now() - days_ago * MICROSECONDS_A_DAY;
        let header = Header {
            format: FORMAT,
            model: "m".into(),
            version: 1,
            caller: None,
            reference: None,
            request: None,
            at,
            expires_at: at + 10 * MICROSECONDS_A_DAY,
            guess: None,
            first_serial: self.store.decisions.next_serial.fetch_add(rows.count, std::sync::atomic::Ordering::Relaxed),
            inputs: RawValue::from_string(r#"[{"name": "x"}]"#.into()).unwrap(),
        };
        frame::write(&header, &rows.bytes).unwrap()
    }

    async fn ship(&self, frame: Vec<u8>) {
        self.store.decisions.journal.append(frame).await.unwrap();
        self.store.ship_decisions().await.unwrap();
    }

    /// The `x` of each decision that a look-up shows.
    async fn shown(&self, key: &str) -> Vec<f64> {
        let found = self.store.decisions("m", key, &Page { after: None, limit: 100 }).await.unwrap();
        found.decisions.iter().map(|decision| decision.record["x"].as_f64().unwrap()).collect()
    }

    async fn damaged(&self, key: &str) -> Vec<String> {
        self.store.decisions("m", key, &Page { after: None, limit: 100 }).await.unwrap().damaged
    }

    async fn erase(&self, keys: &[String]) -> Erased {
        self.store.erase_decisions("m", keys, Author::default()).await.unwrap()
    }

    /// The entries in the storage, shown or not.
    async fn stored(&self) -> usize {
        let mut count = 0;
        for file in self.store.list_segments(FOLDER).await.unwrap() {
            let segment = self.store.segment(&file).await.unwrap().unwrap();
            let mut reader = self.store.open_segment(&segment).await.unwrap().unwrap();
            while reader.next(|_, _| Ok(())).unwrap() {
                count += 1;
            }
        }
        count
    }

    async fn segments(&self) -> Vec<PathBuf> {
        let listed = self.store.list_segments(FOLDER).await.unwrap();
        listed.iter().map(|segment| self.folder.path().join("datasets").join(&segment.name)).collect()
    }
}

const VERSION_1: Deletion = Deletion { model: "m", version: Some(1), abandons_journals: false };

fn keys(count: usize) -> Vec<String> {
    (0..count).map(|key| key.to_string()).collect()
}

#[tokio::test]
async fn an_expired_decision_is_hidden_and_then_removed() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(3), 1.0, 11)).await;
    log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap();
    log.ship([log.frame(&keys(3), 2.0, 11), log.frame(&keys(2), 3.0, 9)].concat()).await;
    assert_eq!(log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap_err().code, Code::Conflict);
    assert_eq!(log.shown("0").await, [3.0]);

    // Five minutes ago the clock showed 40 days less, so it may be wrong now.
    log.store.clock.settle(40 * MICROSECONDS_A_DAY);
    log.store.tidy_decisions().await.unwrap();
    assert_eq!(log.stored().await, 8);
    log.store.clock.settle(0);
    log.store.decisions.has_new_segments.store(true, Relaxed);
    log.store.tidy_decisions().await.unwrap();
    assert_eq!(log.stored().await, 2);
    assert_eq!(log.shown("1").await, [3.0]);
}

#[tokio::test]
async fn merging_keeps_each_decision_once_though_it_was_shipped_twice() {
    let log = Log::new().await;
    for x in 0..4 {
        let frame = log.frame(&keys(2000), x.into(), 0);
        log.ship(frame.clone()).await;
        log.ship(frame).await;
    }
    assert_eq!(log.shown("1999").await, [0.0, 1.0, 2.0, 3.0]);
    log.store.tidy_decisions().await.unwrap();
    assert_eq!(log.segments().await.len(), 1);
    assert_eq!(log.stored().await, 8000);
    for key in keys(2000).iter().step_by(23) {
        assert_eq!(log.shown(key).await, [0.0, 1.0, 2.0, 3.0]);
    }
}

#[tokio::test]
async fn an_erased_decision_leaves_the_storage_and_a_late_journal_does_not_bring_it_back() {
    let log = Log::new().await;
    let late = log.frame(&keys(2), 2.0, 0);
    log.ship(log.frame(&keys(2), 1.0, 0)).await;
    assert_eq!(log.erase(&keys(1)).await.decisions, 1);
    assert_eq!(log.stored().await, 1);
    log.ship(late).await;
    assert_eq!(log.stored().await, 2);
    log.ship(log.frame(&keys(1), 3.0, 0)).await;
    assert_eq!(log.shown("0").await, [3.0]);
}

#[tokio::test]
async fn a_torn_journal_gives_its_whole_frames() {
    let log = Log::new().await;
    let frames = [log.frame(&keys(1), 1.0, 0), log.frame(&keys(1), 2.0, 0)].concat();
    log.ship(frames[..frames.len() - 1].to_vec()).await;
    assert_eq!(log.shown("0").await, [1.0]);
}

#[tokio::test]
async fn a_flipped_bit_anywhere_costs_only_its_own_segment() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(2), 0.0, 0)).await;
    let segment = log.segments().await.remove(0);
    for x in 1..=8 {
        log.ship(log.frame(&keys(2), x.into(), 0)).await;
    }
    let sound = fs::read(&segment).unwrap();
    for position in (0..sound.len()).step_by(7).chain([sound.len() - 5, 20]) {
        let mut bytes = sound.clone();
        bytes[position] ^= 1;
        fs::write(&segment, bytes).unwrap();
        log.store.keep_indexes_of(&[]);
        assert_eq!(log.shown("0").await.len(), 8);
        assert_eq!(log.damaged("0").await.len(), 1);
    }

    // The others are merged and erased from, and it stays for whoever can restore it.
    assert!(log.store.tidy_decisions().await.unwrap_err().detail.contains("damaged"));
    log.store.decisions.has_new_segments.store(true, Relaxed);
    log.store.tidy_decisions().await.unwrap_err();
    assert_eq!(log.segments().await.len(), 2);
    let erased = log.erase(&keys(1)).await;
    assert_eq!((erased.decisions, erased.damaged.len()), (8, 1));
    fs::write(&segment, sound).unwrap();
    assert_eq!(log.shown("1").await.len(), 9);
    assert!(log.shown("0").await.is_empty());
}

#[tokio::test]
async fn an_erasure_covers_a_decision_from_a_clock_that_ran_ahead_and_no_later_one() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(2), 1.0, -1)).await;
    log.erase(&keys(1)).await;
    assert_eq!(log.stored().await, 1);
    log.ship(log.frame(&keys(1), 2.0, 0)).await;
    assert_eq!(log.shown("0").await, [2.0]);
}

#[tokio::test]
async fn an_erasure_moves_only_its_own_blocks_of_a_large_segment() {
    let log = Log::new().await;
    let all = keys(40_000);
    log.ship(log.frame(&all, 1.0, 0)).await;
    let before = fs::read(&log.segments().await[0]).unwrap();
    assert_eq!(log.erase(&all[..5]).await.decisions, 5);
    assert_eq!(log.stored().await, 39_995);

    let hasher = log.store.key_hasher().await.unwrap();
    let has_key = |bytes: &[u8], key: &String| {
        let digest = hasher.digest(key.as_bytes()).to_bytes();
        memchr::memmem::find(bytes, &digest[2..14]).is_some()
    };
    let segments = log.segments().await;
    let [moved, vacated] = [0, 1].map(|at| fs::read(&segments[at]).unwrap());
    assert!(all[..5].iter().all(|key| has_key(&before, key) && !has_key(&moved, key) && !has_key(&vacated, key)));
    assert!(vacated.len() == before.len() && moved.len() < before.len() / 10);
    for key in all.iter().skip(5).step_by(397) {
        assert_eq!(log.shown(key).await, [1.0]);
        assert!(log.damaged(key).await.is_empty());
    }
    assert_eq!(log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap_err().code, Code::Conflict);
    assert_eq!(log.erase(&all).await.decisions, 39_995);
    log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap();
}

#[tokio::test]
async fn an_erasure_lists_a_dataset_of_outcomes_that_is_being_made() {
    let log = Log::new().await;
    let pending = log.store.begin_outcomes("m").await.unwrap();
    let listed = log.erase(&keys(1)).await.datasets;
    assert_eq!(listed.len(), 1);
    log.store.delete_dataset(&listed[0], None).await.unwrap();

    let outcome_keys = Some(OutcomeKeys { dataset: pending, count: 0, file: log.store.scratch_file().unwrap() });
    let summary = serde_json::from_str(r#"{"rows": 0, "notes": [], "columns": []}"#).unwrap();
    let draft = DraftDataset { summary, file: log.store.draft_file().unwrap(), outcome_keys };
    let error = log.store.add_dataset(Upload::default(), draft).await.unwrap_err();
    assert!(error.detail.contains("was deleted"), "{error}");
}
