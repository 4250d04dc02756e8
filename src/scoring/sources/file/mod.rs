//! A file of any supported format, scored into CSV or Parquet a piece at a time.

mod answer;
mod columns;
mod csv;
mod logging;
mod lookalike;
mod output;
mod parquet;

use std::fs::File;
use std::sync::Mutex;

use answer::AnswerLayout;
use columns::{Columns, Survey};
pub use csv::{Csv, as_typed};
pub use logging::FileLog;
use logging::KeyColumn;
use lookalike::Lookalikes;
pub use output::AnswerFormat;
use output::{AnswerFile, AnswerRows};

use crate::base::{Result, fail, lock, pipeline};
use crate::cell::{Policy, fold};
use crate::scoring::answers::{Answer, Counter};
use crate::scoring::{Ask, LoggedRows, RowAnswer, Scorer, Tally, Tile};
use crate::table::source::{Batch, Header, Need, Needs, OutputMemory, Piece, Pieces, Source};
use crate::table::{Allowance, Findings, InputFile, ReadOptions, read_until_settled};

pub struct FileRequest<'a> {
    pub scorer: &'a Scorer,
    pub model: &'a str,
    pub version: i64,
    /// Columns to copy into the answer.
    pub keep: &'a [String],
    pub ask: Ask,
    /// Whether the tally needs the bands of drift.
    pub counts_drift: bool,
    pub format: AnswerFormat,
    pub log: Option<FileLog<'a>>,
    /// Gets what became of each row, in order.
    pub row_answers: Option<&'a Mutex<Vec<RowAnswer>>>,
}

impl FileRequest<'_> {
    fn needs(&self) -> Needs {
        let kept = self.keep.iter().map(|name| (name.as_str(), Need::Shown));
        let key = self.log.iter().map(|log| (log.key, Need::Shown));
        let inputs = self.scorer.positions.iter().map(|(name, at)| (name.as_str(), self.scorer.inputs[*at].need()));
        Needs::only(kept.chain(key).chain(inputs))
    }
}

#[derive(Default)]
pub struct FileOutcome {
    pub tally: Tally,
    /// Lines that hold no data, which the answer leaves out.
    pub skipped: u64,
}

pub fn score_file(
    request: &FileRequest,
    input: &InputFile,
    output: &File,
    options: &ReadOptions,
    allowance: &Allowance,
) -> Result<FileOutcome> {
    let _memory = allowance.memory.reserve(allowance.readers().bytes)?;
    let mut scoring = FileScoring {
        request,
        lookalikes: Lookalikes::new(request.scorer),
        output,
        allowance,
        mark_is_given: options.decimal.is_some(),
        surveys_other_columns: false,
    };
    let tokens = [&request.scorer.missing_tokens[..], &options.missing].concat();
    let mut source = Source::new(input, options, allowance);
    source.needs = request.needs();
    let settled = read_until_settled(source, &tokens, |header, pieces, policy| scoring.pass(&header, pieces, policy))?;
    settled.convention.check_for_scoring(&settled.evidence, request.scorer.reading.convention.trained_with())?;
    Ok(settled.output)
}

struct FileScoring<'a> {
    request: &'a FileRequest<'a>,
    lookalikes: Lookalikes<'a>,
    output: &'a File,
    allowance: &'a Allowance,
    mark_is_given: bool,
    /// As in an upload, any number column may show the decimal mark. The unused ones are read only if it takes them.
    surveys_other_columns: bool,
}

/// What becomes of the file's columns.
struct Plan<'a> {
    columns: Columns,
    layout: AnswerLayout,
    /// `None` unless the rows are logged.
    keys: Option<KeyColumn<'a>>,
}

/// What one piece of the file gave.
struct ScoredRows {
    answers: AnswerRows,
    logged: LoggedRows,
    row_answers: Vec<RowAnswer>,
    tally: Tally,
    skipped: u64,
    survey: Survey,
    late_keys: Vec<String>,
    _memory: OutputMemory,
}

impl<'a> FileScoring<'a> {
    fn plan(&self, header: &Header) -> Result<Plan<'a>> {
        Ok(Plan {
            columns: Columns::new(self.request.scorer, header, &self.lookalikes, self.surveys_other_columns)?,
            layout: AnswerLayout::new(self.request, header)?,
            keys: self.request.log.as_ref().map(|log| log.start(header)).transpose()?,
        })
    }

    /// Reads the file once, and writes the answer afresh.
    fn pass(&mut self, header: &Header, pieces: &mut Pieces, policy: &Policy) -> Result<Findings<FileOutcome>> {
        let plan = match self.plan(header) {
            Ok(plan) => plan,
            // A key may yet turn up in a later JSON record. Any other file has shown all of its names.
            Err(error) if header.is_sparse => return self.seek_late_keys(pieces)?.ok_or(error),
            Err(error) => return Err(error),
        };
        let mut output = AnswerFile::start(self.output, self.request.format, &plan.layout.columns, self.allowance)?;

        let mut outcome = FileOutcome::default();
        let mut row_answers = Vec::new();
        let mut survey = Survey::default();
        let mut late_keys = Vec::new();
        let score = |piece: Piece| self.score_batch(piece()?, &plan, policy);
        pipeline::ordered(self.allowance.readers().threads, pieces, score, |rows| {
            output.append(rows.answers)?;
            if let Some(keys) = &plan.keys {
                keys.hand_over(&rows.logged);
            }
            row_answers.extend(rows.row_answers);
            outcome.tally.add(&rows.tally);
            outcome.skipped += rows.skipped;
            survey.merge(rows.survey);
            self.keep_wanted_keys(rows.late_keys, &mut late_keys);
            Ok(())
        })?;
        if !late_keys.is_empty() {
            return Ok(Findings::LateKeys(late_keys));
        }
        if outcome.tally.rows + outcome.tally.refused == 0 {
            fail!(InvalidFile, "the file has no data rows");
        }
        let evidence = survey.evidence();
        if evidence.is_unsure() && !self.mark_is_given && !self.surveys_other_columns {
            self.surveys_other_columns = true;
            return Ok(Findings::GuessOverturned(None));
        }
        output.finish()?;
        if let Some(wanted) = self.request.row_answers {
            *lock(wanted) = row_answers;
        }
        Ok(Findings::Read { output: outcome, evidence })
    }

    fn score_batch(&self, mut batch: Batch, plan: &Plan, policy: &Policy) -> Result<ScoredRows> {
        let Plan { columns, layout, keys } = plan;
        if let Some(keys) = keys {
            keys.refuse_rows_without_key(&mut batch);
        }
        let scorer = self.request.scorer;
        let tile_rows = Tile::best_rows(scorer).min(batch.rows()).clamp(1, 256);
        let mut tile = Tile::answering(scorer, policy, tile_rows, self.request.ask);
        let mut counter = Counter::new(scorer, self.request.ask.audience).counting_drift(self.request.counts_drift);
        let mut answers = AnswerRows::new(self.request.format, &layout.columns);
        let mut memory = self.allowance.output_memory()?;
        let mut logged = LoggedRows::default();
        let mut row_answers = Vec::new();
        let mut survey = columns.survey(&batch, policy);
        for first in (0..batch.rows()).step_by(tile_rows) {
            let rows = first..batch.rows().min(first + tile_rows);
            tile.start();
            columns.read_into(&mut tile, &batch, rows.clone(), &mut survey);
            tile.score(rows.len());
            counter.answer(&tile, |row, answer| {
                if let (Some(keys), Answer::Scored(prediction)) = (keys, &answer) {
                    keys.add_row(&mut logged, &batch, first + row, prediction);
                }
                if self.request.row_answers.is_some() {
                    row_answers.push(RowAnswer::of(&answer));
                }
                layout.write_row(&mut answers, &batch, first + row, answer);
            });
            memory.cover(answers.bytes() + logged.bytes.capacity())?;
        }
        let skipped = batch.skipped.total();
        let tally = counter.into_tally();
        Ok(ScoredRows {
            answers,
            logged,
            row_answers,
            tally,
            skipped,
            survey,
            late_keys: batch.late_keys,
            _memory: memory,
        })
    }

    /// Reads the file for nothing but keys that its first records lack.
    fn seek_late_keys(&self, pieces: &mut Pieces) -> Result<Option<Findings<FileOutcome>>> {
        let mut late_keys = Vec::new();
        pipeline::ordered(
            self.allowance.readers().threads,
            pieces,
            |piece: Piece| Ok(piece()?.late_keys),
            |keys| {
                self.keep_wanted_keys(keys, &mut late_keys);
                Ok(())
            },
        )?;
        Ok((!late_keys.is_empty()).then_some(Findings::LateKeys(late_keys)))
    }

    /// Only a key that is kept or logged, that is an input's, or that is a slip for one is worth reading the file again for.
    fn keep_wanted_keys(&self, found: Vec<String>, wanted: &mut Vec<String>) {
        for key in found {
            let is_same = |name: &String| fold(name) == fold(&key);
            let is_logged = self.request.log.as_ref().is_some_and(|log| fold(log.key) == fold(&key));
            let is_wanted = self.lookalikes.of(&key).next().is_some() || self.request.keep.iter().any(is_same);
            if (is_wanted || is_logged) && !wanted.iter().any(is_same) {
                wanted.push(key);
            }
        }
    }
}
