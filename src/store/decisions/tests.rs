//! What a request cannot bring about in a short test: old decisions, many segments, and steps that are repeated.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::value::RawValue;

use super::entry::DecisionId;
use super::frame::{self, FORMAT, Header};
use super::segments::{FOLDER, folder_of_log};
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

    /// The segments and their keyrings, oldest segment first, each with its bytes.
    fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.folder.path().join("datasets").join(folder_of_log("m"))).unwrap() {
            let path = entry.unwrap().path();
            files.push((path.clone(), fs::read(path).unwrap()));
        }
        files.sort_unstable();
        files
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
    assert_eq!(log.store.list_segments(FOLDER).await.unwrap().len(), 1);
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
    let (segment, sound) = log.files().remove(0);
    for x in 1..=8 {
        log.ship(log.frame(&keys(2), x.into(), 0)).await;
    }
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
    assert_eq!(log.store.list_segments(FOLDER).await.unwrap().len(), 2);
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

/// Enough decisions for an encrypted segment.
const MANY: usize = 40_000;

#[tokio::test]
async fn an_erasure_moves_only_its_own_blocks_of_a_large_segment_and_destroys_their_keys() {
    let log = Log::new().await;
    let all = keys(MANY);
    log.ship(log.frame(&all, 1.0, 0)).await;
    let [(large_path, large), (_, old_keyring)] = log.files().try_into().unwrap();
    assert_eq!(log.erase(&all[..5]).await.decisions, 5);
    assert_eq!(log.stored().await, MANY - 5);

    let [same, (_, keyring), (_, moved)] = log.files().try_into().unwrap();
    assert!(moved.len() < large.len() / 10);
    assert!(same == (large_path, large.clone()));
    let file = log.store.list_segments(FOLDER).await.unwrap().remove(0);
    let index = log.store.segment(&file).await.unwrap().unwrap().index.clone();
    let hasher = log.store.key_hasher().await.unwrap();
    let has = |bytes: &[u8], part: &[u8]| memchr::memmem::find(bytes, part).is_some();
    for key in &all[..5] {
        let digest = hasher.digest(key.as_bytes());
        assert!(!has(&large, &digest.to_bytes()[2..14]) && !has(&moved, &digest.to_bytes()[2..14]));
        let block = index.blocks_of_key(DecisionId::before_all(digest)).end - 1;
        assert!(!has(&keyring, &old_keyring[16 * block..][..16]));
    }
    let starts: HashSet<_> = index.blocks.iter().map(|block| block.first.key).collect();
    assert!(!all.iter().any(|key| starts.contains(&hasher.digest(key.as_bytes()))));

    for key in all.iter().skip(5).step_by(397) {
        assert_eq!(log.shown(key).await, [1.0]);
        assert!(log.damaged(key).await.is_empty());
    }
    assert_eq!(log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap_err().code, Code::Conflict);
    assert_eq!(log.erase(&all).await.decisions, MANY as u64 - 5);
    log.store.refuse_if_decisions_are_stored(VERSION_1).await.unwrap();
    log.store.tidy_decisions().await.unwrap();
    assert!(log.files().is_empty());
}

#[tokio::test]
async fn an_old_keyring_that_a_crash_left_shows_nothing_and_goes_with_the_next_erasure() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(MANY), 1.0, 0)).await;
    let (path, old_keyring) = log.files().remove(1);
    log.erase(&keys(1)).await;
    fs::write(&path, old_keyring).unwrap();
    assert_eq!(log.stored().await, MANY - 1);
    assert_eq!(log.erase(&keys(1)).await.decisions, 0);
    assert!(!path.exists());
    assert_eq!(log.stored().await, MANY - 1);
}

#[tokio::test]
async fn a_damaged_or_lost_keyring_is_named_by_its_segment_and_can_be_restored() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(MANY), 1.0, 0)).await;
    let (path, sound) = log.files().remove(1);
    let mut flipped = sound.clone();
    flipped[20] ^= 1;
    for bytes in [Some(&flipped[..]), Some(&sound[16..]), Some(&[]), None] {
        assert_eq!(log.shown("1").await, [1.0]);
        match bytes {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        let [named] = log.erase(&keys(1)).await.damaged.try_into().unwrap();
        assert!(path.to_str().unwrap().contains(&named));
        assert_eq!(log.damaged("1").await, [named]);
        assert!(log.store.tidy_decisions().await.unwrap_err().detail.contains("damaged"));
        fs::write(&path, &sound).unwrap();
    }
    assert!(log.shown("0").await.is_empty());
    assert!(log.erase(&keys(1)).await.damaged.is_empty());
    assert_eq!(log.stored().await, MANY - 1);
}

#[tokio::test]
async fn a_segment_whose_keyring_one_listing_missed_is_not_called_damaged() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(MANY), 1.0, 0)).await;
    let mut file = log.store.list_segments(FOLDER).await.unwrap().remove(0);
    file.keyrings.clear();
    assert!(log.store.segment(&file).await.unwrap().is_none());
}

#[tokio::test]
async fn a_segment_that_is_mostly_vacated_gives_its_room_back() {
    let log = Log::new().await;
    let all = keys(MANY);
    log.ship(log.frame(&all, 1.0, 0)).await;
    let (path, large) = log.files().remove(0);
    log.erase(&all[..1000]).await;
    log.store.tidy_decisions().await.unwrap();
    assert!(!path.exists());
    assert!(log.files().iter().map(|(_, bytes)| bytes.len()).sum::<usize>() < large.len());
    assert_eq!(log.stored().await, MANY - 1000);
}

#[tokio::test]
async fn a_large_segment_without_encryption_is_given_it() {
    let log = Log::new().await;
    log.ship(log.frame(&keys(MANY), 1.0, 0)).await;
    let file = log.store.list_segments(FOLDER).await.unwrap().remove(0);
    let segment = log.store.segment(&file).await.unwrap().unwrap();
    let mut reader = log.store.open_segment(&segment).await.unwrap().unwrap();
    let mut plain = log.store.segment_writer(0).unwrap();
    while reader.next(|entry, inputs| plain.push(entry, inputs)).unwrap() {}
    log.store.add_segment("m", plain.finish().unwrap()).await.unwrap();
    log.store.delete_segment(&file).await.unwrap();
    assert_eq!(log.files().len(), 1);

    log.store.tidy_decisions().await.unwrap();
    let [file] = &log.store.list_segments(FOLDER).await.unwrap()[..] else { panic!("one segment is expected") };
    assert_eq!(file.keyrings.len(), 1);
    assert_eq!(log.stored().await, MANY);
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
