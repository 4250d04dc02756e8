//! Evaluates versions on stored datasets, and keeps the figures.

use std::sync::Arc;

use super::{Caller, Lane, Role, Service};
use crate::base::{Error, Result};
use crate::evaluation::{self, Contender, EvaluateOptions, EvaluationRequest};
use crate::model::{BackTest, Evaluation, FEWEST_ROWS_TO_SHOW, Model};
use crate::registry::Served;
use crate::store::Page;
use crate::table::Table;

impl Service {
    /// A version's kept evaluations, newest first.
    pub async fn back_tests(
        &self,
        caller: &Caller,
        name: &str,
        version: i64,
        page: &mut Page,
    ) -> Result<Vec<BackTest>> {
        let mut tests = Vec::new();
        for kept in self.store.evaluations(name, version, caller.role == Role::Admin, page).await? {
            let evaluation = serde_json::from_value(kept.figures).map_err(Error::internal)?;
            tests.push(BackTest { id: kept.id, created_at: kept.created_at, evaluation });
        }
        Ok(tests)
    }

    /// Measures a version on a stored dataset, and keeps the figures if the caller is an admin.
    pub async fn evaluate(
        &'static self,
        caller: &'static Caller,
        served: Arc<Served>,
        mut options: EvaluateOptions,
    ) -> Result<BackTest> {
        // Two conditions that differ by one customer would tell of that customer, as would a refusal of one of them.
        let is_narrowed = options.filter.is_some();
        if is_narrowed {
            caller.require_admin("where could single out a customer, so it")?;
        }
        let name = served.name.clone();
        let version = served.version;
        let rival = match &options.against {
            Some(reference) => {
                caller.require_in_scope(reference)?;
                Some(self.find(caller, reference).await?)
            }
            None => None,
        };
        let task = self.admission.task(caller, Lane::Evaluation);
        let place = task.wait_for_place().await?;
        let dataset = self.dataset(caller, &options.dataset).await?;
        let file = self.store.dataset_file(&dataset.id).await?;
        let copies = self.store.copies_of_dataset(&dataset.id).await?;
        let is_of_outcomes = dataset.outcomes_of.is_some();
        options.dataset = dataset.id;
        let memory = task.memory.clone();
        let control = task.control.clone();
        let work = move || {
            let _models = memory.reserve(served.model_size() + rival.as_ref().map_or(0, |rival| rival.model_size()))?;
            let model = served.model()?;
            let rival_model = rival.as_ref().map(|rival| rival.model()).transpose()?;
            let against = match (&rival, &rival_model) {
                (Some(rival), Some(model)) => Some(contender(rival, model)?),
                _ => None,
            };
            let table = Table::map(&file)?;
            let own = contender(&served, &model)?;
            let request = EvaluationRequest {
                own,
                against,
                table: &table,
                options: &options,
                copies: &copies,
                are_logged: dataset.outcomes_of.is_some(),
            };
            Ok(Evaluation { dataset_name: dataset.name, ..evaluation::evaluate(&request, &memory, &control)? })
        };
        let evaluation = task.run_in(place, work).await?;
        if caller.role < Role::Admin {
            return Ok(BackTest { id: String::new(), created_at: String::new(), evaluation });
        }
        let admin_only = is_narrowed || (is_of_outcomes && has_small_groups(&evaluation));
        let kept = self.store.add_evaluation(&name, version, &evaluation, admin_only).await?;
        Ok(BackTest { id: kept.id, created_at: kept.created_at, evaluation })
    }
}

/// Whether a grade, or the rows between two of the cut-offs, are too few to hide one customer among them.
fn has_small_groups(evaluation: &Evaluation) -> bool {
    let rows = evaluation.metrics.as_ref().map_or(evaluation.rows, |metrics| metrics.rows);
    let is_small = |rows: f64| rows > 0.0 && rows < FEWEST_ROWS_TO_SHOW as f64;
    is_small(rows as f64 / (evaluation.cutoffs.len() + 1) as f64)
        || evaluation.grades.iter().any(|grade| is_small(grade.rows))
}

fn contender<'a>(served: &'a Served, model: &'a Model) -> Result<Contender<'a>> {
    Ok(Contender { name: &served.name, version: served.version, model, scorer: served.scorer()? })
}
