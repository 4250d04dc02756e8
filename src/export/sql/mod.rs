//! One SELECT that gives a table's columns, and then the model's outputs.

mod cells;
mod dialect;
mod print;
mod steps;

pub use dialect::{Dialect, NameCase};
use print::Printer;
use steps::Step;

use super::Program;
use super::lower::{Wanted, lower};
use crate::base::{Result, fail, limits, quoted};
use crate::cell::fold;
use crate::scoring::Scorer;

const OWN_PREFIX: &str = "logitd_";

#[derive(Clone, Debug, Default)]
pub struct SqlOptions {
    pub dialect: Dialect,
    /// `records` by default. A dot separates a schema from a table.
    pub table: Option<String>,
    /// Whether to give the reasons.
    pub explain: bool,
    /// What goes before the name of each output.
    pub prefix: Option<String>,
    /// By default as the model has them, but Snowflake's plain lower-case ones in upper case.
    pub names: Option<NameCase>,
}

pub fn sql(scorer: &Scorer, options: &SqlOptions) -> Result<String> {
    let dialect = options.dialect;
    options.check()?;
    if options.explain {
        scorer.require_explanations()?;
    }
    let wanted = match dialect {
        Dialect::Portable => Wanted::Probability,
        _ if options.explain => Wanted::PredictionAndReasons,
        _ => Wanted::Prediction,
    };
    let program = lower(scorer, wanted);
    program.require_writable("SQL", |c| c == '\0')?;
    if dialect == Dialect::Spark
        && let Some(column) = program.columns.iter().find(|column| column.name.contains("${"))
    {
        fail!(Conflict, "Spark would replace the ${{…}} in {}; rename the column and fit again", quoted(&column.name));
    }

    let table = options.table.as_deref().unwrap_or("records");
    let mut own = OWN_PREFIX.to_owned();
    while scorer.inputs.iter().map(|input| &*input.name).chain([table]).any(|name| fold(name).starts_with(&own)) {
        own.push('_');
    }
    let printer = Printer { dialect, names: options.names, program: &program, own };
    let query = Query {
        table: table.split('.').map(|part| dialect.name(part, options.names)).collect::<Vec<_>>().join("."),
        names: output_names(scorer, &program, options)?,
        steps: steps::plan(&printer),
        printer,
    };
    Ok(match dialect {
        Dialect::Portable => query.scalar(),
        Dialect::Sqlite => query.through_json(),
        Dialect::Postgres => query.lateral(),
        Dialect::DuckDb | Dialect::Spark | Dialect::BigQuery | Dialect::Snowflake => query.over_table(),
    })
}

impl SqlOptions {
    fn check(&self) -> Result<()> {
        if self.dialect == Dialect::Portable && self.explain {
            fail!(InvalidOptions, "explain needs a dialect: sqlite, postgres, duckdb, spark, bigquery or snowflake");
        }
        let is_name =
            |text: &str| text.len() <= limits::NAME_BYTES && !text.contains(char::is_control) && !text.contains("${");
        if let Some(table) = &self.table
            && (!is_name(table) || table.split('.').any(str::is_empty))
        {
            fail!(InvalidOptions, "table: {} is not a name such as loans or risk.loans", quoted(table));
        }
        // PostgreSQL cuts a name at 63 bytes, which would make the reasons' names equal.
        if let Some(prefix) = &self.prefix
            && (!is_name(prefix) || prefix.len() > 50)
        {
            fail!(InvalidOptions, "prefix: {} is not the start of a name, of up to 50 bytes", quoted(prefix));
        }
        Ok(())
    }
}

fn output_names(scorer: &Scorer, program: &Program, options: &SqlOptions) -> Result<Vec<String>> {
    let with_prefix = |prefix: &str| -> Vec<String> {
        program.outputs.iter().map(|output| format!("{prefix}{}", output.name)).collect()
    };
    let is_input = |name: &&String| scorer.position(name, &mut String::new()).is_some();
    let mut names = with_prefix(options.prefix.as_deref().unwrap_or_default());
    // The query without a dialect has always called its output probability.
    if options.dialect != Dialect::Portable {
        if options.prefix.is_none() && names.iter().any(|name| is_input(&name)) {
            names = with_prefix(OWN_PREFIX);
        }
        if let Some(name) = names.iter().find(is_input) {
            fail!(InvalidOptions, "the model has an input called {}; give another prefix", quoted(name));
        }
    }
    Ok(names.iter().map(|name| options.dialect.name(name, options.names)).collect())
}

struct Query<'a> {
    printer: Printer<'a>,
    table: String,
    /// Of the outputs.
    names: Vec<String>,
    steps: Vec<Step>,
}

impl Query<'_> {
    fn scalar(&self) -> String {
        let probability = self.for_one_row(&self.outputs()[0]);
        format!("SELECT records.*, (\n{probability}\n) AS {} FROM {} AS records\n", self.names[0], self.table)
    }

    fn lateral(&self) -> String {
        let scored = self.for_one_row(&self.named(self.outputs()));
        format!(
            "SELECT records.*, scored.* FROM {} AS records CROSS JOIN LATERAL (\n{scored}\n) AS scored\n",
            self.table
        )
    }

    /// SQLite has no lateral join, but `json_each` is one. Numbers go as text, which keeps every digit.
    fn through_json(&self) -> String {
        let mut packed = Vec::new();
        let mut unpacked = Vec::new();
        for (at, (output, sql)) in self.printer.program.outputs.iter().zip(self.outputs()).enumerate() {
            let item = format!("JSON_EXTRACT(scored.value, '$[{at}]')");
            let is_text = output.labels.is_some();
            packed.push(if is_text { sql } else { format!("QUOTE({sql})") });
            unpacked.push(if is_text { item } else { format!("CAST(NULLIF({item}, 'NULL') AS REAL)") });
        }
        let scored = self.for_one_row(&format!("JSON_ARRAY(JSON_ARRAY({}))", list(&packed)));
        format!(
            "SELECT records.*,{}\nFROM {} AS records, JSON_EACH((\n{scored}\n)) AS scored\n",
            self.named(unpacked),
            self.table
        )
    }

    /// A subquery that works `results` out for the current row of `records`.
    fn for_one_row(&self, results: &str) -> String {
        let mut steps = Vec::new();
        for (at, step) in self.steps.iter().enumerate() {
            let from = if at == 0 { String::new() } else { format!("FROM {} ", self.step_name(at - 1)) };
            // The OFFSET keeps a planner from copying each definition into every place that uses it.
            steps.push(format!(
                "{} AS (SELECT{}\n  {from}LIMIT 1 OFFSET 0)",
                self.step_name(at),
                list(&self.items(step))
            ));
        }
        format!("WITH {}\nSELECT {results}\nFROM {}", steps.join(",\n"), self.step_name(self.steps.len() - 1))
    }

    /// Each step reads the whole table, and hands its columns on.
    fn over_table(&self) -> String {
        let is_spark = self.printer.dialect == Dialect::Spark;
        let row = self.printer.row_name();
        // Spark 3 cannot leave columns out of a *, so there the row travels as one value.
        let mut source =
            if is_spark { format!("(SELECT STRUCT(*) AS {row} FROM {})", self.table) } else { self.table.clone() };
        let mut columns = if is_spark { row.clone() } else { "*".to_owned() };
        let mut steps = Vec::new();
        for (at, step) in self.steps.iter().enumerate() {
            let items = list(&self.items(step));
            steps.push(format!("{} AS (SELECT {columns},{items}\n  FROM {source} AS records)", self.step_name(at)));
            source = self.step_name(at);
            if !is_spark {
                let word = if self.printer.dialect == Dialect::BigQuery { "EXCEPT" } else { "EXCLUDE" };
                let own: Vec<_> =
                    step.kept.iter().chain(&step.defined).map(|at| self.printer.variable_name(*at)).collect();
                columns = format!("* {word} ({})", own.join(", "));
            }
        }
        let columns = if is_spark { format!("{row}.*") } else { columns };
        format!("WITH {}\nSELECT {columns},{}\nFROM {source}\n", steps.join(",\n"), self.named(self.outputs()))
    }

    fn step_name(&self, step: usize) -> String {
        format!("{}step_{}", self.printer.own, step + 1)
    }

    fn items(&self, step: &Step) -> Vec<String> {
        let name = |variable: &usize| self.printer.variable_name(*variable);
        let mut items = Vec::new();
        if !step.kept.is_empty() {
            items.push(step.kept.iter().map(name).collect::<Vec<_>>().join(", "));
        }
        for variable in &step.defined {
            items.push(format!("{} AS {}", self.printer.definition(*variable), name(variable)));
        }
        items
    }

    fn outputs(&self) -> Vec<String> {
        self.printer.program.outputs.iter().map(|output| self.printer.output(output)).collect()
    }

    fn named(&self, outputs: Vec<String>) -> String {
        let items: Vec<_> = outputs.iter().zip(&self.names).map(|(sql, name)| format!("{sql} AS {name}")).collect();
        list(&items)
    }
}

/// Each item starts a line.
fn list(items: &[String]) -> String {
    format!("\n    {}", items.join(",\n    "))
}
