//! Evaluations that were kept under schema 2 could tell of single customers. This brings them under today's rules.

use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::store::database::{Transaction, args};

const FEWEST_ROWS: f64 = 10.0;

pub async fn protect_evaluations(tx: &mut Transaction<'_>) -> Result<()> {
    let outcomes: Vec<String> = tx.all("SELECT id FROM logitd_datasets WHERE outcomes_of IS NOT NULL", args![]).await?;
    for id in tx.all::<String>("SELECT id FROM logitd_evaluations", args![]).await? {
        let text: String = tx.one("SELECT figures FROM logitd_evaluations WHERE id = $1", args![&id]).await?;
        let mut figures: Value = serde_json::from_str(&text).map_err(Error::internal)?;
        if let Some(segments) = figures.get_mut("segments").and_then(Value::as_array_mut) {
            pool_small_segments(segments);
        }
        let had_where = figures["notes"][0].as_str().is_some_and(|note| note.starts_with("the figures are of the "));
        let is_of_outcomes = outcomes.iter().any(|dataset| figures["dataset"] == *dataset);
        let update = "UPDATE logitd_evaluations SET figures = $2, admin_only = $3 WHERE id = $1";
        tx.execute(update, args![&id, &figures.to_string(), i64::from(had_where || is_of_outcomes)]).await?;
    }
    Ok(())
}

fn rows(segment: &Value) -> f64 {
    segment["rows"].as_f64().unwrap_or_default()
}

/// The rows themselves may be gone, so the pool has only the figures that can be added up.
fn pool_small_segments(segments: &mut Vec<Value>) {
    // `rows` counts those with an outcome, and a stability index shows that there were hundreds more.
    let is_small = |segment: &mut Value| rows(segment) < FEWEST_ROWS && segment["psi"].is_null();
    let mut pool: Vec<Value> = segments.extract_if(.., is_small).collect();
    if pool.is_empty() {
        return;
    }
    while pool.iter().map(rows).sum::<f64>() < FEWEST_ROWS {
        let smallest = (0..segments.len()).min_by(|a, b| rows(&segments[*a]).total_cmp(&rows(&segments[*b])));
        let Some(smallest) = smallest else { return };
        pool.push(segments.remove(smallest));
    }
    let total: f64 = pool.iter().map(rows).sum();
    let mean = |field: &str| -> Option<f64> {
        let counted = pool.iter().filter(|segment| rows(segment) > 0.0);
        counted.map(|segment| Some(segment[field].as_f64()? * rows(segment) / total)).sum()
    };
    segments.push(json!({
        "name": "(small segments)",
        "rows": total,
        "defaults": pool.iter().map(|segment| segment["defaults"].as_f64()).sum::<Option<f64>>(),
        "observed": mean("observed"),
        "predicted": mean("predicted"),
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_that_is_too_small_takes_the_next_smallest_segment() {
        let segment = |name, rows: f64, defaults: f64, predicted: f64| json!({"name": name, "rows": rows, "defaults": defaults, "observed": defaults / rows, "predicted": predicted});
        let north = segment("north", 500.0, 50.0, 0.1);
        let mut segments = vec![segment("Zebedee", 4.0, 4.0, 1.0), north.clone(), segment("south", 12.0, 0.0, 0.5)];
        pool_small_segments(&mut segments);
        let pool =
            json!({"name": "(small segments)", "rows": 16.0, "defaults": 4.0, "observed": 0.25, "predicted": 0.625});
        assert_eq!(segments, [north, pool]);
    }
}
