//! Prints one expression as SQL.

use super::cells::Cell;
use super::{Dialect, NameCase};
use crate::export::Program;
use crate::export::program::{Definition, Output};
use crate::expr::{Comparison, Condition, Expr, Function, Operator};

/// Longer sums and lists of arguments are split. SQLite takes a depth of 1,000, and as few as 100 arguments.
const LONGEST_LIST: usize = 32;

pub struct Printer<'a> {
    pub dialect: Dialect,
    pub names: Option<NameCase>,
    pub program: &'a Program,
    /// What the query's own names start with. No column that it reads starts so.
    pub own: String,
}

impl Printer<'_> {
    pub fn variable_name(&self, variable: usize) -> String {
        format!("{}{variable}", self.own)
    }

    /// The name under which Spark carries the table's row from step to step.
    pub fn row_name(&self) -> String {
        format!("{}row", self.own)
    }

    /// Whether a variable is printed where it is used. Such a test is seldom reached, so it should not run for every row.
    pub fn is_inline(&self, variable: usize) -> bool {
        matches!(self.program.variables[variable].definition, Definition::IsMissing(_) | Definition::HasPercentSign(_))
    }

    pub fn definition(&self, variable: usize) -> String {
        let flag = |test: String| format!("CASE WHEN {test} THEN 1 ELSE 0 END");
        let sql = match &self.program.variables[variable].definition {
            Definition::Cell(column) => self.with_cell(*column, |cell| cell.value()),
            Definition::IsMissing(column) => return flag(self.with_cell(*column, |cell| cell.is_missing())),
            Definition::HasPercentSign(column) => return flag(self.with_cell(*column, |cell| cell.has_percent_sign())),
            Definition::Formula(expr) => self.number(expr),
        };
        // PostgreSQL has no literal for a double, so a CASE of constants would be a decimal.
        if matches!(self.dialect, Dialect::Portable | Dialect::Postgres) { self.dialect.as_double(&sql) } else { sql }
    }

    fn with_cell(&self, column: usize, print: impl Fn(&Cell) -> String) -> String {
        let column = &self.program.columns[column];
        // Qualified, because SQLite reads an unknown bare name in quotes as a string.
        let table = if self.dialect == Dialect::Spark { self.row_name() } else { "records".to_owned() };
        let reference = format!("{table}.{}", self.dialect.name(&column.name, self.names));
        print(&Cell::new(self.dialect, self.program, &column.kind, &reference))
    }

    pub fn output(&self, output: &Output) -> String {
        let value = self.number(&output.value);
        match output.labels.as_deref() {
            None => value,
            Some([]) => self.dialect.as_text("NULL"),
            Some(labels) => {
                let mut sql = format!("CASE {value}");
                for (position, label) in labels.iter().enumerate() {
                    sql += &format!("\n      WHEN {position} THEN {}", self.dialect.text(label));
                }
                sql + " END"
            }
        }
    }

    fn number(&self, expr: &Expr) -> String {
        match expr {
            Expr::Null => self.dialect.as_double("NULL"),
            Expr::Constant(value) => self.dialect.number(*value),
            Expr::Variable(variable) if self.is_inline(*variable) => self.definition(*variable),
            Expr::Variable(variable) => self.variable_name(*variable),
            Expr::Arithmetic(operator, left, right) => {
                format!("{} {} {}", self.operand(left), operator_sign(*operator), self.operand(right))
            }
            Expr::Sum(items) => self.sum(items),
            // Spark's FLOOR gives a 64-bit integer.
            Expr::Call(Function::Floor, argument) if self.dialect == Dialect::Spark => {
                self.dialect.as_double(&format!("FLOOR({})", self.number(argument)))
            }
            Expr::Call(function, argument) => format!("{}({})", function_name(*function), self.number(argument)),
            Expr::Least(items) => self.call(if self.dialect == Dialect::Sqlite { "MIN" } else { "LEAST" }, items),
            Expr::Greatest(items) => self.call(if self.dialect == Dialect::Sqlite { "MAX" } else { "GREATEST" }, items),
            Expr::Coalesce(items) => self.call("COALESCE", items),
            Expr::Case { branches, otherwise } => {
                let mut sql = "CASE".to_owned();
                for branch in branches {
                    sql += &when(&self.condition(&branch.condition), &self.number(&branch.result));
                }
                if **otherwise != Expr::Null {
                    sql += &format!("\n      ELSE {}", self.number(otherwise));
                }
                sql + " END"
            }
            Expr::Lookup { key, entries } => {
                let mut sql = format!("CASE {}", self.number(key));
                for entry in entries {
                    sql += &when(&self.dialect.number(entry.key), &self.dialect.number(entry.result));
                }
                sql + " END"
            }
            Expr::Ranges { value, edges, results } => {
                let value = self.operand(value);
                let mut sql = "CASE".to_owned();
                for (edge, result) in edges.iter().zip(results) {
                    sql += &when(&format!("{value} < {}", self.dialect.number(*edge)), &self.number(result));
                }
                sql + &when(&format!("{value} IS NOT NULL"), &self.number(&results[edges.len()])) + " END"
            }
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr {
            Expr::Arithmetic(..) | Expr::Sum(_) => format!("({})", self.number(expr)),
            _ => self.number(expr),
        }
    }

    fn sum(&self, items: &[Expr]) -> String {
        if items.len() > LONGEST_LIST {
            let (first, second) = items.split_at(items.len() / 2);
            return format!("({})\n      + ({})", self.sum(first), self.sum(second));
        }
        items.iter().map(|item| self.operand(item)).collect::<Vec<_>>().join(" + ")
    }

    /// For a function whose arguments can be grouped at will.
    fn call(&self, name: &str, items: &[Expr]) -> String {
        if let [only] = items {
            return self.operand(only);
        }
        if items.len() > LONGEST_LIST {
            let (first, second) = items.split_at(items.len() / 2);
            return format!("{name}({}, {})", self.call(name, first), self.call(name, second));
        }
        format!("{name}({})", items.iter().map(|item| self.number(item)).collect::<Vec<_>>().join(", "))
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::Compare(comparison, left, right) => {
                format!("{} {} {}", self.number(left), comparison_sign(*comparison), self.number(right))
            }
            Condition::In(value, list) => {
                let list: Vec<_> = list.iter().map(|item| self.dialect.number(*item)).collect();
                // Spark looks a long list up by its bits, in which −0 is not 0. Adding 0 makes it so.
                let plus_zero = if self.dialect == Dialect::Spark { " + 0e0" } else { "" };
                format!("{}{plus_zero} IN ({})", self.operand(value), list.join(", "))
            }
            Condition::IsNull(value) => format!("{} IS NULL", self.operand(value)),
            Condition::Not(inner) => format!("NOT ({})", self.condition(inner)),
            Condition::All(items) => self.joined(items, " AND "),
            Condition::Any(items) => self.joined(items, " OR "),
        }
    }

    fn joined(&self, items: &[Condition], word: &str) -> String {
        if items.len() > LONGEST_LIST {
            let (first, second) = items.split_at(items.len() / 2);
            return format!("({}){word}({})", self.joined(first, word), self.joined(second, word));
        }
        let item = |item: &Condition| match item {
            Condition::All(_) | Condition::Any(_) => format!("({})", self.condition(item)),
            _ => self.condition(item),
        };
        items.iter().map(item).collect::<Vec<_>>().join(word)
    }
}

fn when(test: &str, result: &str) -> String {
    format!("\n      WHEN {test} THEN {result}")
}

fn function_name(function: Function) -> &'static str {
    match function {
        Function::Negate => "-",
        Function::Abs => "ABS",
        Function::Floor => "FLOOR",
        Function::Ln => "LN",
        Function::Exp => "EXP",
        Function::Sqrt => "SQRT",
        Function::DayNumber => unreachable!("the lowering spells dates out"),
    }
}

fn operator_sign(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
    }
}

fn comparison_sign(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Equal => "=",
        Comparison::NotEqual => "<>",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
    }
}
