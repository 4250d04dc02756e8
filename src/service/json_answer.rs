//! The answer of the `predict` route.

use super::{AnswerBuffer, ScoreRequest};
use crate::base::{Error, Result};
use crate::scoring::{DecisionKeys, Refusal, Tally, json};

/// Writes each prediction as it is made, so that a batch is never held in any other form.
pub(super) fn write_json_answer(
    request: &ScoreRequest,
    body: &[u8],
    answer: &mut AnswerBuffer,
) -> Result<Tally, Refusal> {
    let served = &request.served;
    let scorer = served.scorer()?;
    if request.explain.gives_reasons() {
        scorer.require_explanations()?;
    }
    let mut keys = request.log.as_ref().map(|log| DecisionKeys::from_json(body, &log.setting.key)).transpose()?;
    let is_batch = json::is_batch(body);
    answer.bytes.reserve(if is_batch { 256 + body.len() / 8 } else { 256 });
    // A model's name has nothing to escape.
    answer.bytes.extend_from_slice(b"{\"model\":\"");
    answer.bytes.extend_from_slice(served.name.as_bytes());
    answer.bytes.extend_from_slice(b"\",\"version\":");
    serde_json::to_writer(&mut answer.bytes, &served.version).map_err(Error::internal)?;
    if is_batch {
        answer.bytes.extend_from_slice(b",\"predictions\":[");
    }
    let start = answer.bytes.len();
    let tally = json::score(scorer, body, request.ask(), |prediction| {
        if !answer.has_room() {
            return;
        }
        if !is_batch || answer.bytes.len() > start {
            answer.bytes.push(b',');
        }
        if is_batch {
            prediction.write_json(&mut answer.bytes);
        } else {
            prediction.finish_object(&mut answer.bytes);
        }
        answer.log(keys.as_mut(), prediction);
    })?;
    if is_batch {
        answer.bytes.extend_from_slice(b"]}");
    }
    Ok(tally)
}
