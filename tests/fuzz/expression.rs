#![cfg_attr(fuzzing, no_main)]

use logitd::fuzzing::{Dialect, Expr, Formula, Kind, Operand, Rules, Scratch, SqlOptions, conjuncts, pmml, sql};
use logitd::{Model, Scorer};
use serde_json::json;

const NAMES: [&str; 4] = ["a", "b", "t", "d"];
const COLUMNS: [[f64; 3]; 4] =
    [[1.5, f64::MAX, f64::NAN], [0.0, -5e-324, 2.0], [0.0, 1.0, f64::NAN], [20_240_229.0, 19_000_101.0, f64::NAN]];

fn scope(name: &str) -> Result<Operand, String> {
    let at = NAMES.iter().position(|known| *known == name).ok_or("no such column")?;
    let kind = match name {
        "t" => Kind::Text(["x".to_owned(), "true".to_owned()].into()),
        "d" => Kind::Date,
        _ => Kind::Number,
    };
    Ok(Operand { placeholders: vec![2.0], ..Operand::new(Expr::Variable(at), kind) })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = conjuncts(text);
    _ = Formula::parse_condition(text, &[1], &scope, Rules::Literal);
    let Ok(formula) = Formula::parse(text, &scope, Rules::Meant) else { return };
    let mut results = [0.0; 3];
    formula.expr.evaluate(&|at| &COLUMNS[at], &mut results, &mut Scratch::default());
    for (row, result) in results.into_iter().enumerate() {
        let mut alone = [0.0];
        formula.expr.evaluate(&|at| &COLUMNS[at][row..], &mut alone, &mut Scratch::default());
        assert!(result.is_finite() && result == alone[0] || result.is_nan() && alone[0].is_nan());
        if let Kind::Text(levels) = &formula.kind {
            assert!(result.is_nan() || (result as usize) < levels.len());
        }
    }
    if formula.kind != Kind::Number {
        return;
    }
    let document = json!({
        "intercept": {"estimate": 0},
        "coefficients": [{"feature": "f", "estimate": 1}],
        "derived": [{"name": "f", "expression": text}],
        "inputs": [{"name": "a", "type": "number"}, {"name": "b", "type": "number", "special": [-9]},
                   {"name": "t", "type": "category", "levels": ["x", "true"]}, {"name": "d", "type": "date"}],
    });
    let Ok(model) = Model::import(document.to_string().as_bytes()) else { return };
    let scorer = Scorer::new(&model).unwrap();
    pmml("m", &model, &scorer, &Default::default()).unwrap();
    sql(&scorer, &SqlOptions { dialect: Dialect::Postgres, ..SqlOptions::default() }).unwrap();
});
