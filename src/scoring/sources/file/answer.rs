//! The columns of a scored file, and the writing of its rows.

use super::FileRequest;
use super::output::{AnswerColumn, AnswerRows, ColumnKind, RowEnding};
use crate::base::{Result, fail, listed, quoted};
use crate::cell::{fold, trim};
use crate::scoring::answers::Answer;
use crate::scoring::{Explain, Output, Prediction, REASONS};
use crate::table::source::{Batch, Header};

/// The most bad fields that a row's error names.
const MOST_FAULTS: usize = 10;

pub struct AnswerLayout {
    pub columns: Vec<AnswerColumn>,
    /// The positions of the file's columns that are copied.
    kept: Vec<usize>,
    /// How many columns a prediction fills.
    prediction_columns: usize,
    ending: RowEnding,
}

impl AnswerLayout {
    pub fn new(request: &FileRequest, header: &Header) -> Result<Self> {
        let mut own = prediction_columns(request);
        let prediction_columns = own.len();
        own.extend([text("error"), text("model"), AnswerColumn { name: "version".into(), kind: ColumnKind::Whole }]);
        let mut taken: foldhash::HashSet<_> = own.iter().map(|column| fold(&column.name)).collect();

        let find = header.finder();
        let mut kept = Vec::new();
        let mut columns = Vec::new();
        for name in request.keep {
            let Some(column) = find(name) else {
                fail!(InvalidColumn, "keep: the file has no column {}; it has {}", quoted(name), listed(&header.names))
            };
            if kept.contains(&column) {
                continue;
            }
            let mut name = header.name(column);
            while !taken.insert(fold(&name)) {
                name.insert_str(0, "kept_");
            }
            kept.push(column);
            columns.push(text(name));
        }
        columns.extend(own);
        Ok(Self { columns, kept, prediction_columns, ending: RowEnding::new(request.model, request.version) })
    }

    #[inline]
    pub fn write_row(&self, out: &mut AnswerRows, batch: &Batch, row: usize, answer: Answer) {
        for column in &self.kept {
            out.text(trim(&batch.cell(row, *column).spelling()));
        }
        match answer {
            Answer::Scored(prediction) => {
                write_prediction(out, prediction);
                out.blanks(1);
            }
            Answer::Refused(refused) => {
                out.blanks(self.prediction_columns);
                if let Ok(at) = batch.faults.binary_search_by_key(&row, |(row, _)| *row) {
                    out.text(&format!("line {} {}", batch.lines[row], batch.faults[at].1));
                } else {
                    let faults = refused.faults(MOST_FAULTS);
                    let sentences: Vec<_> =
                        faults.iter().map(|fault| format!("{} {}", fault.field, fault.message)).collect();
                    out.text(&sentences.join(". "));
                }
            }
        }
        out.end_row(&self.ending);
    }
}

fn text(name: impl Into<String>) -> AnswerColumn {
    AnswerColumn { name: name.into(), kind: ColumnKind::Text }
}

fn number(name: impl Into<String>) -> AnswerColumn {
    AnswerColumn { name: name.into(), kind: ColumnKind::Number }
}

/// In the order that [`write_prediction`] writes them.
fn prediction_columns(request: &FileRequest) -> Vec<AnswerColumn> {
    let scorer = request.scorer;
    let mut columns = Vec::new();
    for output in scorer.outputs() {
        columns.push(match output {
            Output::Probability | Output::Horizon(_) | Output::Score => number(output.name()),
            Output::Grade | Output::Decision => text(output.name()),
        });
    }
    if request.ask.explain.gives_reasons() {
        columns.push(number("log_odds"));
        for rank in 1..=REASONS {
            columns.push(text(format!("reason_{rank}")));
            columns.push(text(format!("reason_{rank}_code")));
        }
    }
    if request.ask.explain == Explain::Everything {
        columns.extend(scorer.features.iter().map(|feature| number(format!("contribution_{}", feature.name))));
    }
    columns.push(text("warnings"));
    columns
}

#[inline]
fn write_prediction(out: &mut AnswerRows, prediction: &Prediction) {
    out.number(prediction.probability);
    for horizon in prediction.horizons.into_iter().flat_map(|horizons| horizons.each()) {
        out.number(horizon.probability);
    }
    if let Some(score) = prediction.score {
        out.number(score);
    }
    if let Some(grade) = prediction.grade {
        out.text(grade);
    }
    if let Some(decision) = prediction.decision {
        out.text(decision.name());
    }
    if let Some(log_odds) = prediction.log_odds {
        out.number(log_odds);
    }
    if let Some(reasons) = &prediction.reasons {
        for reason in reasons {
            out.text(reason.feature);
            out.text(reason.code.unwrap_or_default());
        }
        out.blanks(2 * (REASONS - reasons.len()));
    }
    if let Some(contributions) = prediction.contributions {
        for (_, contribution) in contributions.each() {
            out.number(contribution);
        }
    }
    if prediction.warnings.is_empty() {
        out.blanks(1);
    } else {
        let warnings: Vec<_> =
            prediction.warnings.iter().map(|each| format!("{}: {}", each.code, each.field)).collect();
        out.text(&warnings.join("; "));
    }
}
