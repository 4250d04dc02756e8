//! Scores live traffic again with a model's shadow, once it has been answered.
//!
//! A request only leaves its body in a queue, or drops it if the queue is full. One thread of the lowest priority then
//! scores each body with both versions, so that the request need keep nothing of its own answer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use super::{ScoreRequest, Service, Temporary};
use crate::base::pipeline::guarded;
use crate::base::threads::{Priority, blocking_threads};
use crate::base::{Budget, Error, Quota, QuotaKind, Reservation, Result, lock};
use crate::model::Decision;
use crate::registry::{Reference, Served, Shadow};
use crate::scoring::{AnswerFormat, Ask, FileRequest, RowAnswer, RowAnswers, json, score_file, tensors};
use crate::store::ShadowCounts;
use crate::table::{Allowance, InputFile, ReadOptions};

/// Bodies gather for this long, so that few requests have a thread to wake.
const GATHERING: Duration = Duration::from_millis(20);
/// The most that small bodies hold while they wait. Like those that are being answered, they are outside the memory limit.
const MOST_SMALL_BYTES: usize = 8 << 20;
/// Large bodies and files may hold one part in this many of the memory limit.
const MEMORY_PARTS: u64 = 8;
/// What a file counts as while it waits on disk, so that not many can.
const FILE_BYTES: u64 = 8 << 20;

/// How a body holds its records.
#[derive(Clone, Copy)]
pub enum BodyFormat {
    Json,
    /// The Open Inference Protocol's JSON, and then binary tensors.
    Tensors {
        json_length: usize,
    },
}

pub(super) enum Records {
    Small(Vec<u8>, BodyFormat),
    Large(Bytes, BodyFormat),
    File(Box<(Temporary<Arc<InputFile>>, ReadOptions)>),
}

struct Waiting {
    request: ScoreRequest,
    records: Records,
    /// Those that the live version scored.
    rows: u64,
    _memory: Option<Box<Reservation>>,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    small_bytes: usize,
}

pub struct ShadowQueue {
    queue: Mutex<Queue>,
    has_work: Notify,
    memory: Budget,
    quota: Arc<Quota>,
    thread: Runtime,
}

impl ShadowQueue {
    pub(super) fn new(memory: &Budget) -> Result<Self> {
        Ok(Self {
            queue: Mutex::default(),
            has_work: Notify::new(),
            memory: memory.clone(),
            quota: Quota::new(memory.total_limit() / MEMORY_PARTS, QuotaKind::Strict),
            thread: blocking_threads("shadow", 1, Priority::Background)?,
        })
    }

    /// Returns whether there was room.
    fn offer(&self, request: &ScoreRequest, records: Records, rows: u64) -> bool {
        // Both versions' answers are held while they are compared.
        let answers = 2 * rows * RowAnswer::BYTES;
        let (small_bytes, reserved_bytes) = match &records {
            Records::Small(bytes, _) => (bytes.len() + size_of::<Waiting>(), 0),
            Records::Large(bytes, _) => (0, bytes.len() as u64 + answers),
            Records::File(_) => (0, FILE_BYTES + answers),
        };
        let mut memory = None;
        if reserved_bytes > 0 {
            let Ok(reserved) = self.memory.for_task(vec![self.quota.clone()]).reserve(reserved_bytes) else {
                return false;
            };
            memory = Some(Box::new(reserved));
        }
        let mut queue = lock(&self.queue);
        if queue.small_bytes + small_bytes > MOST_SMALL_BYTES {
            return false;
        }
        queue.small_bytes += small_bytes;
        queue.waiting.push(Waiting { request: request.clone(), records, rows, _memory: memory });
        if queue.waiting.len() == 1 {
            self.has_work.notify_one();
        }
        true
    }
}

impl Service {
    /// Call it when `rows` of the records are about to be answered.
    pub(super) fn give_to_shadow(&self, request: &ScoreRequest, records: Records, rows: u64) {
        let Some(shadow) = request.shadow else { return };
        if rows > 0 && !self.shadows.offer(request, records, rows) {
            self.count_shadow(&request.served.name, shadow, &ShadowCounts { dropped: rows, ..ShadowCounts::default() });
        }
    }

    fn count_shadow(&self, model: &str, shadow: Shadow, counts: &ShadowCounts) {
        self.store.count_shadow(shadow.began, counts);
        self.metrics.count_shadow(model, shadow.version, counts);
    }

    /// It never ends.
    pub(super) async fn score_shadows(&'static self) {
        loop {
            self.shadows.has_work.notified().await;
            tokio::time::sleep(GATHERING).await;
            let waiting = std::mem::take(&mut *lock(&self.shadows.queue)).waiting;
            let runtime = tokio::runtime::Handle::current();
            _ = self.shadows.thread.spawn_blocking(move || self.work_off(waiting, &runtime)).await;
        }
    }

    fn work_off(&self, waiting: Vec<Waiting>, runtime: &tokio::runtime::Handle) {
        let mut by_shadow: BTreeMap<Shadow, Vec<Waiting>> = BTreeMap::new();
        for each in waiting {
            if let Some(shadow) = each.request.shadow {
                by_shadow.entry(shadow).or_default().push(each);
            }
        }
        for (shadow, waiting) in by_shadow {
            let model = waiting[0].request.served.name.clone();
            let reference = Reference::version(&model, shadow.version);
            let served =
                self.registry.in_memory(reference).or_else(|| runtime.block_on(self.registry.find(reference)).ok());
            let mut counts = ShadowCounts::default();
            for each in waiting {
                let compared = served.as_ref().map(|served| guarded(|| self.compare(&each, served, &mut counts)));
                if !matches!(compared, Some(Ok(()))) {
                    counts.dropped += each.rows;
                }
                // Even the lowest priority keeps its core for a whole turn, which a caller would notice.
                std::thread::yield_now();
            }
            self.count_shadow(&model, shadow, &counts);
        }
    }

    /// Fails if the fault is not the records'.
    fn compare(&self, waiting: &Waiting, shadow: &Served, counts: &mut ShadowCounts) -> Result<()> {
        let live = self.answers_of(&waiting.request.served, waiting)?;
        let own = match self.answers_of(shadow, waiting) {
            Ok(own) => own,
            // A column or a tensor is missing.
            Err(error) if !error.errors.is_empty() => {
                counts.records += waiting.rows;
                counts.refused += waiting.rows;
                for fault in error.errors {
                    *counts.refused_fields.entry(fault.field).or_default() += waiting.rows;
                }
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        shadow.count_as_shadow(&own.tally);
        for (live, own) in live.rows.into_iter().zip(own.rows) {
            count_pair(live, own, counts);
        }
        Ok(())
    }

    fn answers_of(&self, served: &Served, waiting: &Waiting) -> Result<RowAnswers> {
        let (body, format) = match &waiting.records {
            Records::Small(bytes, format) => (&bytes[..], *format),
            Records::Large(bytes, format) => (&bytes[..], *format),
            Records::File(file) => return self.answers_to_file(served, &file.0, &file.1),
        };
        let scorer = served.scorer()?;
        let BodyFormat::Tensors { json_length } = format else {
            return RowAnswers::collect(scorer, |take| json::score_tiles(scorer, body, Ask::default(), take));
        };
        #[derive(Deserialize)]
        struct Request<'a> {
            #[serde(borrow)]
            inputs: Vec<tensors::Input<'a>>,
        }
        let (json, binary) = body.split_at(json_length);
        let Request { mut inputs } = serde_json::from_slice(json).map_err(Error::internal)?;
        let mut binary = Cow::Borrowed(binary);
        if let Some(log) = &waiting.request.log {
            tensors::remove_keys(scorer, &mut inputs, &mut binary, &log.setting.key);
        }
        RowAnswers::collect(scorer, |take| tensors::score_tiles(scorer, &inputs, &binary, Ask::default(), take))
    }

    fn answers_to_file(&self, served: &Served, input: &InputFile, options: &ReadOptions) -> Result<RowAnswers> {
        let rows = Mutex::default();
        let request = FileRequest {
            scorer: served.scorer()?,
            model: &served.name,
            version: served.version,
            keep: &[],
            format: AnswerFormat::default(),
            ask: Ask::default(),
            counts_drift: true,
            log: None,
            row_answers: Some(&rows),
        };
        let memory = self.shadows.memory.for_task(Vec::new());
        let allowance = Allowance { bytes: self.limits.max_upload_bytes, memory, ..Allowance::default() };
        let outcome = score_file(&request, input, &self.store.scratch_file()?, options, &allowance)?;
        let rows = std::mem::take(&mut *lock(&rows));
        Ok(RowAnswers { rows, tally: outcome.tally })
    }
}

fn count_pair(live: RowAnswer, shadow: RowAnswer, counts: &mut ShadowCounts) {
    let RowAnswer::Scored { probability: live_probability, decision: live_decision } = live else { return };
    counts.records += 1;
    match shadow {
        RowAnswer::Refused { fields } => {
            counts.refused += 1;
            for field in fields {
                *counts.refused_fields.entry(field).or_default() += 1;
            }
        }
        RowAnswer::Scored { probability, decision } => {
            counts.live_sum += live_probability;
            counts.shadow_sum += probability;
            let Some(decisions) = live_decision.zip(decision) else { return };
            counts.decided += 1;
            counts.approve_to_decline += u64::from(decisions == (Decision::Approve, Decision::Decline));
            counts.decline_to_approve += u64::from(decisions == (Decision::Decline, Decision::Approve));
        }
    }
}
