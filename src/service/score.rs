//! Every score passes through here, whatever its route, and is counted and logged here and nowhere else.

use std::fs::File;
use std::io::Seek;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::json_answer::write_json_answer;
use super::shadow_work::Records;
use super::{AnswerBuffer, BodyFormat, Caller, Role, Service, Task, Temporary};
use crate::base::{Error, Reservation, Result, fail};
use crate::registry::{Reference, Served, Shadow};
use crate::scoring::{AnswerFormat, Ask, Explain, FileLog, FileOutcome, FileRequest, Refusal, Tally, score_file};
use crate::store::{DecisionSource, DraftDecisions, LIVE, LogSetting};
use crate::table::{Allowance, InputFile, ReadOptions};

/// Who asks which version for scores.
#[derive(Clone)]
pub struct ScoreRequest {
    pub served: Arc<Served>,
    pub caller: &'static Caller,
    pub explain: Explain,
    /// Whether the caller calls these records live traffic.
    pub monitor: bool,
    /// `None` unless these records are to be logged.
    pub log: Option<Arc<RequestLog>>,
    /// The version that is to score them again, unheard.
    pub shadow: Option<Shadow>,
}

/// What a caller has said about its records.
pub struct Asking<'a> {
    /// The address of the version, such as `credit` or `credit@3`.
    pub reference: &'a str,
    pub explain: Explain,
    /// Whether it calls them live traffic.
    pub monitor: bool,
}

/// How a request's records are logged.
pub struct RequestLog {
    pub setting: Arc<LogSetting>,
    reference: String,
    /// The caller's own, which a retry repeats.
    request_id: Option<String>,
}

/// As [`ScoreRequest`], for a file.
pub struct FileScoreRequest {
    pub scoring: ScoreRequest,
    /// Columns to copy into the answer.
    pub keep: Vec<String>,
    pub options: ReadOptions,
    pub format: AnswerFormat,
}

/// A request's body, in memory.
pub enum Payload {
    /// It costs so little that it is never refused, and is scored on the thread that read it.
    Small(Bytes),
    Large {
        bytes: Bytes,
        task: Box<Task>,
        memory: Box<Reservation>,
    },
}

impl Payload {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Small(bytes) | Self::Large { bytes, .. } => bytes,
        }
    }
}

/// The answer to a file, from its start.
pub struct ScoredFile {
    pub file: File,
    pub length: u64,
    pub outcome: FileOutcome,
    decisions: Option<DraftDecisions>,
}

impl ScoreRequest {
    #[inline]
    pub fn ask(&self) -> Ask {
        Ask { explain: self.explain, is_logged: self.log.is_some(), audience: self.caller.audience() }
    }

    /// A read or fit key belongs to an analyst who is trying records out, and those would blur the drift.
    #[inline]
    fn is_live_traffic(&self) -> bool {
        self.monitor && !matches!(self.caller.role, Role::Read | Role::Fit)
    }
}

impl Service {
    /// `request_id` gives the caller's own id of the request. It is called only if the records are logged.
    #[inline]
    pub fn score_request(
        &self,
        served: Arc<Served>,
        caller: &'static Caller,
        asking: Asking,
        request_id: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<ScoreRequest> {
        let Asking { reference, explain, monitor } = asking;
        let mut request = ScoreRequest { served, caller, explain, monitor, log: None, shadow: None };
        if let Some(shadow) = self.registry.shadow_of(&request.served)
            && request.is_live_traffic()
            && reference.split_once('@').is_none_or(|(_, alias)| alias == LIVE)
        {
            request.shadow = Some(shadow);
        }
        // A score key speaks to customers, so nothing that it is told may escape the log.
        if (request.is_live_traffic() || caller.role == Role::Score)
            && let Some(setting) = self.registry.log_setting(&request.served.name)
        {
            let log = RequestLog { setting, reference: reference.to_owned(), request_id: request_id()? };
            request.log = Some(Arc::new(log));
        }
        Ok(request)
    }

    /// `None` unless the request is logged.
    #[inline]
    fn draft_decisions(&self, request: &ScoreRequest) -> Result<Option<DraftDecisions>> {
        let Some(log) = &request.log else { return Ok(None) };
        let served = &request.served;
        let source = DecisionSource {
            model: &served.name,
            version: served.version,
            scorer: served.scorer()?,
            caller: request.caller.actor(),
            reference: &log.reference,
            request: log.request_id.as_deref(),
            setting: &log.setting,
        };
        DraftDecisions::new(self.store.clone(), &source).map(Some)
    }

    /// Scores a JSON record or an array of them, and answers in JSON.
    #[inline]
    pub async fn score_json(&self, request: ScoreRequest, payload: Payload) -> Result<Bytes> {
        let write = |request: &ScoreRequest, body: &[u8], answer: &mut AnswerBuffer| {
            Ok((write_json_answer(request, body, answer)?, ()))
        };
        let (answer, ()) = self.score(request, payload, BodyFormat::Json, write).await?;
        Ok(answer)
    }

    /// Scores a body of records. `write_answer` reads the body in its route's format, and writes the answer in it.
    /// What else it returns is handed back beside the answer.
    #[inline]
    pub async fn score<T: Send + 'static>(
        &self,
        request: ScoreRequest,
        payload: Payload,
        format: BodyFormat,
        write_answer: impl FnOnce(&ScoreRequest, &[u8], &mut AnswerBuffer) -> Result<(Tally, T), Refusal> + Send + 'static,
    ) -> Result<(Bytes, T)> {
        match payload {
            Payload::Small(bytes) if request.log.is_none() => {
                let mut answer = AnswerBuffer::new(self.limits.max_answer_bytes(), None);
                let (tally, extra) =
                    write_answer(&request, &bytes, &mut answer).map_err(|refusal| self.refuse(&request, refusal))?;
                let answer = answer.finish()?;
                self.count(&request, &tally);
                if request.shadow.is_some() {
                    self.give_to_shadow(&request, Records::Small(bytes.to_vec(), format), tally.rows);
                }
                Ok((answer, extra))
            }
            // The box keeps all that can wait out of the future of every single record.
            _ => Box::pin(self.score_and_wait(request, payload, format, write_answer)).await,
        }
    }

    /// For a request that waits for a place, or for the decision log.
    async fn score_and_wait<T: Send + 'static>(
        &self,
        request: ScoreRequest,
        payload: Payload,
        format: BodyFormat,
        write_answer: impl FnOnce(&ScoreRequest, &[u8], &mut AnswerBuffer) -> Result<(Tally, T), Refusal> + Send + 'static,
    ) -> Result<(Bytes, T)> {
        let limit = self.limits.max_answer_bytes();
        let decisions = self.draft_decisions(&request)?.map(Box::new);
        // A small body is copied, since it shares its connection's buffer.
        let for_shadow = request.shadow.map(|_| match &payload {
            Payload::Small(bytes) => Records::Small(bytes.to_vec(), format),
            Payload::Large { bytes, .. } => Records::Large(bytes.clone(), format),
        });
        let (mut answer, scored) = match payload {
            Payload::Small(bytes) => {
                let mut answer = AnswerBuffer::new(limit, None);
                answer.decisions = decisions;
                let scored = write_answer(&request, &bytes, &mut answer);
                (answer, scored)
            }
            Payload::Large { bytes, task, memory } => {
                let request = request.clone();
                let mut answer = AnswerBuffer::new(limit, Some(task.memory.empty_reservation()));
                // The keys are held beside the decisions, and are never longer than the body.
                let log_bytes = if decisions.is_some() { DraftDecisions::MEMORY_BYTES + bytes.len() as u64 } else { 0 };
                let log_memory = task.memory.reserve(log_bytes)?;
                answer.decisions = decisions;
                let work = move || {
                    let _body_memory = memory;
                    let _log_memory = log_memory;
                    let scored = write_answer(&request, &bytes, &mut answer);
                    Ok((answer, scored))
                };
                task.run(work).await?
            }
        };
        let (tally, extra) = scored.map_err(|refusal| self.refuse(&request, refusal))?;
        let decisions = answer.decisions.take();
        let answer = answer.finish()?;
        if let Some(decisions) = decisions {
            self.commit(&request, *decisions).await?;
        }
        self.count(&request, &tally);
        if let Some(records) = for_shadow {
            self.give_to_shadow(&request, records, tally.rows);
        }
        Ok((answer, extra))
    }

    /// Scores a file into a temporary one, on this thread. It may be called again for the same file, so it counts
    /// and logs nothing: call [`Self::finish_file`] with the result that is sent.
    pub fn score_file(
        &self,
        request: &FileScoreRequest,
        input: &InputFile,
        allowance: &Allowance,
    ) -> Result<ScoredFile> {
        let scoring = &request.scoring;
        let decisions = self.draft_decisions(scoring)?.map(Mutex::new);
        let file_request = FileRequest {
            scorer: scoring.served.scorer()?,
            model: &scoring.served.name,
            version: scoring.served.version,
            keep: &request.keep,
            format: request.format,
            ask: scoring.ask(),
            counts_drift: scoring.is_live_traffic(),
            log: scoring
                .log
                .as_ref()
                .zip(decisions.as_ref())
                .map(|(log, sink)| FileLog { key: &log.setting.key, sink }),
            row_answers: None,
        };
        let mut file = self.store.scratch_file()?;
        let outcome = score_file(&file_request, input, &file, &request.options, allowance)?;
        let length = file.stream_position()?;
        file.rewind()?;
        let decisions = decisions.map(|sink| sink.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(ScoredFile { file, length, outcome, decisions })
    }

    pub async fn finish_file(
        &self,
        request: &FileScoreRequest,
        input: Temporary<Arc<InputFile>>,
        scored: &mut ScoredFile,
    ) -> Result<()> {
        let scoring = &request.scoring;
        if let Some(decisions) = scored.decisions.take() {
            self.commit(scoring, decisions).await?;
        }
        let tally = &scored.outcome.tally;
        self.count(scoring, tally);
        self.give_to_shadow(scoring, Records::File(Box::new((input, request.options.clone()))), tally.rows);
        Ok(())
    }

    async fn commit(&self, request: &ScoreRequest, decisions: DraftDecisions) -> Result<()> {
        // A long request can outlast the deletion of its version, which is then not there to explain its decisions.
        let served = &request.served;
        if !self.registry.has(Reference::version(&served.name, served.version)) {
            fail!(NotFound, "{} has just been deleted", served.title());
        }
        decisions.commit().await
    }

    #[cold]
    fn refuse(&self, request: &ScoreRequest, refusal: Refusal) -> Error {
        self.count(request, &refusal.tally);
        refusal.error
    }

    /// This runs in the request's own future, just before the answer leaves. If the caller has hung up, the future is
    /// gone, so records that a balancer sends again to another replica are counted only there.
    #[inline]
    fn count(&self, request: &ScoreRequest, tally: &Tally) {
        if request.is_live_traffic() {
            request.served.count_traffic(tally);
        } else {
            request.served.count_unmonitored(tally);
        }
    }
}
