//! The columns of a table, as expressions see them. A variable is a column's position.

use foldhash::{HashMap, HashSet};

use crate::base::{Code, Error, Result, listed, quoted};
use crate::cell::{MissingTokens, Rules, fold};
use crate::expr::{Expr, Formula, Kind, Operand, column_names};
use crate::model::{Derived, Reading};
use crate::table::{Column, ColumnType, Summary, Table};

pub struct Scope<'a> {
    summary: &'a Summary,
    /// Without it the levels are not all known, which is enough to check an expression but not to run it.
    table: Option<&'a Table>,
    positions: HashMap<String, usize>,
    derived: &'a [Derived],
    /// By column.
    pub placeholders: HashMap<usize, Vec<f64>>,
    /// How a model read its training table, if this is another.
    fitted: Option<&'a Reading>,
    /// That model's, which this upload may not have been given.
    tokens: MissingTokens,
}

impl<'a> Scope<'a> {
    pub fn of_summary(summary: &'a Summary, derived: &'a [Derived]) -> Self {
        let positions = summary.columns.iter().enumerate().map(|(at, column)| (fold(&column.name), at)).collect();
        Self {
            summary,
            table: None,
            positions,
            derived,
            placeholders: HashMap::default(),
            fitted: None,
            tokens: MissingTokens::default(),
        }
    }

    pub fn of_table(table: &'a Table, derived: &'a [Derived]) -> Self {
        Self { table: Some(table), ..Self::of_summary(table.summary(), derived) }
    }

    /// For the expressions of a model that was fitted on another table. A column without values then has any type.
    pub fn for_model(self, reading: &'a Reading) -> Self {
        Self { fitted: Some(reading), tokens: MissingTokens::new(&reading.missing_tokens), ..self }
    }

    fn rules(&self) -> Rules {
        self.fitted.map(|reading| reading.rules).unwrap_or_default()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&fold(name)).copied()
    }

    /// `nodes` counts the size of the formulas so far.
    pub fn formula(&self, field: &Derived, nodes: &mut usize) -> Result<Formula> {
        let formula = Formula::parse_within(&field.expression, &|name| self.as_fitted(name), self.rules(), nodes);
        formula.map_err(|cause| Error::new(Code::InvalidOptions, format!("derive: {} {cause}", quoted(&field.name))))
    }

    /// A row filter that a request gives. It can also read the derived fields.
    pub fn condition(&self, text: &str) -> Result<Formula> {
        let operand = |name: &str| self.derived_field(name).unwrap_or_else(|| self.column(name));
        Formula::parse_condition(text, &[], &operand, Rules::Meant).map_err(in_where)
    }

    /// A model's own row filter. `left_out` has the positions of some of the parts that `AND` joins.
    pub fn condition_without(&self, text: &str, left_out: &[usize]) -> Result<Formula> {
        let operand = |name: &str| self.derived_field(name).unwrap_or_else(|| self.as_fitted(name));
        Formula::parse_condition(text, left_out, &operand, self.rules()).map_err(in_where)
    }

    fn derived_field(&self, name: &str) -> Option<Result<Operand, String>> {
        let field = find(self.derived, name).filter(|field| !self.has_only_its_result(field))?;
        let formula = Formula::parse(&field.expression, &|name| self.as_fitted(name), self.rules());
        Some(formula.map(|Formula { expr, kind }| Operand::new(expr, kind)))
    }

    /// As [`Self::column`], but labels become their codes again for a model that was fitted on those.
    fn as_fitted(&self, name: &str) -> Result<Operand, String> {
        let operand = self.column(name)?;
        let takes_codes = operand.is_labelled && self.fitted.is_some_and(|reading| reading.takes_codes(name));
        let (Kind::Text(levels), Some(at), true) = (&operand.kind, self.position(name), takes_codes) else {
            return Ok(operand);
        };
        let Some(codes) = self.summary.columns[at].codes_of(levels.iter()) else {
            return Err(format!(
                "reads the codes of {}, which has labels; upload the file with number={name}",
                quoted(name)
            ));
        };
        Ok(Operand::new(Expr::nth(operand.value, codes).null_if_in(self.tokens.numbers()), Kind::Number))
    }

    /// Whether the table has every column that the field reads.
    pub fn can_derive(&self, field: &Derived) -> bool {
        column_names(&field.expression).is_ok_and(|names| names.iter().all(|name| self.position(name).is_some()))
    }

    /// The columns from which this table would give a name's values.
    pub fn columns_behind(&self, name: &str) -> Vec<String> {
        match find(self.derived, name) {
            Some(field) if self.has_only_its_result(field) => vec![name.to_owned()],
            _ => raw_columns(name, self.derived),
        }
    }

    fn has_only_its_result(&self, field: &Derived) -> bool {
        self.position(&field.name).is_some() && !self.can_derive(field)
    }

    /// The error follows the name of an option.
    fn column(&self, name: &str) -> Result<Operand, String> {
        let Some(at) = self.position(name) else {
            if find(self.derived, name).is_some() {
                return Err(format!(
                    "reads {}, which is derived too; write its expression out in its place",
                    quoted(name)
                ));
            }
            let all = listed(self.summary.columns.iter().map(|column| &column.name));
            return Err(format!("reads {}, and the dataset has no such column; it has {all}", quoted(name)));
        };
        let column = &self.summary.columns[at];
        if self.fitted.is_some() && column.missing == self.summary.rows {
            return Ok(Operand::new(Expr::Null, Kind::Number));
        }
        let kind = self.kind(at).map_err(|cause| format!("reads {}, which {cause}", quoted(&column.name)))?;
        if kind != Kind::Number {
            return Ok(Operand { is_labelled: !column.labels.is_empty(), ..Operand::new(Expr::Variable(at), kind) });
        }
        let value = Expr::Variable(at).null_if_in(self.tokens.numbers());
        Ok(Operand {
            placeholders: self.placeholders.get(&at).cloned().unwrap_or_default(),
            ..Operand::new(value, kind)
        })
    }

    fn kind(&self, at: usize) -> Result<Kind, String> {
        let column = &self.summary.columns[at];
        let misfit = column.misfit.as_ref().map(|misfit| format!("{} on line {}", quoted(&misfit.value), misfit.line));
        match (column.kind, misfit) {
            (ColumnType::Number, _) => Ok(Kind::Number),
            (ColumnType::Date, None) => Ok(Kind::Date),
            (ColumnType::Date, Some(cell)) => {
                Err(format!("has {cell}, and that is not clearly one day; write its dates as 2024-03-31"))
            }
            (ColumnType::Mixed, cell) => Err(format!(
                "is mostly numbers but has {}; correct it, or upload with missing= for that value or text= for the column",
                cell.as_deref().unwrap_or("words")
            )),
            (ColumnType::Text, _) => match self.table.map(|table| table.levels(at)) {
                None if !column.labels.is_empty() => {
                    Ok(Kind::Text(column.labels.iter().map(|it| it.label.clone()).collect()))
                }
                None => Ok(Kind::Text(column.values.clone().unwrap_or_default().into())),
                Some(Some(levels)) => Ok(Kind::Text(levels.iter().map(|level| level.spellings[0].clone()).collect())),
                Some(None) => Err("has too many distinct values to be stored; group them first".into()),
            },
        }
    }
}

fn in_where(cause: String) -> Error {
    Error::new(Code::InvalidOptions, format!("where {cause}"))
}

pub fn find<'a>(derived: &'a [Derived], name: &str) -> Option<&'a Derived> {
    let key = fold(name);
    derived.iter().find(|field| fold(&field.name) == key)
}

/// The columns that a derived field reads. Any other name stands for itself.
pub fn raw_columns(name: &str, derived: &[Derived]) -> Vec<String> {
    match find(derived, name) {
        Some(field) => column_names(&field.expression).unwrap_or_default(),
        None => vec![name.to_owned()],
    }
}

/// The names of what would give the outcome away: the target's own columns, and the derived fields that read them.
pub fn outcome_columns(target: &str, derived: &[Derived]) -> Vec<String> {
    let mut names = raw_columns(target, derived);
    let keys: HashSet<_> = names.iter().map(|name| fold(name)).collect();
    for field in derived {
        if column_names(&field.expression).unwrap_or_default().iter().any(|name| keys.contains(&fold(name))) {
            names.push(field.name.clone());
        }
    }
    names
}

/// What is known of a derived column before its rows are worked out.
pub fn announce(name: &str, kind: &Kind) -> Column {
    let kind = match kind {
        Kind::Number => ColumnType::Number,
        Kind::Date => ColumnType::Date,
        Kind::Text(_) => ColumnType::Text,
    };
    Column { name: name.to_owned(), kind, ..Column::default() }
}
