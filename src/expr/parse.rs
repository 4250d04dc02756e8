//! Checks the types of a SQL expression, and turns it into our own tree.

use std::collections::hash_map::Entry;

use sqlparser::ast::{self, BinaryOperator, CaseWhen, DataType, Expr as Sql, InTarget, UnaryOperator, Value};

use super::syntax::{Checked, DEEPEST, not_allowed, split_at_and, too_deep, with_tree};
use super::typed::{self, Kind, Literal, Typed, Unified};
use super::{Comparison, Condition, Expr, Function};
use crate::base::quoted;
use crate::cell::{Rules, fold, number, trim};

/// `BETWEEN` and `CASE x` repeat their subject, so a short text could otherwise make a huge tree.
const MOST_NODES: usize = 8192;
const MOST_NODES_IN_ALL: usize = 50_000;

/// A part is refused only once it is built, so the work of building is limited too. One level of text counts 1.
const MOST_WORK: usize = 2_000_000;
const WORK_PER_NODE: usize = 4;
/// Among several expressions, this much work counts as one node.
const WORK_AS_A_NODE: usize = 400;

/// A column, as an expression reads it.
#[derive(Clone, Debug)]
pub struct Operand {
    /// A variable, or what is to be made of one. Null is of any type.
    pub value: Expr,
    pub kind: Kind,
    /// Numbers that are read as null, except where the column is compared with one of them.
    pub placeholders: Vec<f64>,
    /// Its levels are the labels of a file's codes.
    pub is_labelled: bool,
}

impl Operand {
    pub fn new(value: Expr, kind: Kind) -> Self {
        Self { value, kind, placeholders: Vec::new(), is_labelled: false }
    }
}

/// Finds a column by name, or says why it cannot be used.
pub type Scope<'a> = dyn Fn(&str) -> Checked<Operand> + Sync + 'a;

/// An expression that is ready to be evaluated. A truth is the number 1 or 0.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    pub kind: Kind,
}

impl Formula {
    pub fn parse(text: &str, scope: &Scope, rules: Rules) -> Checked<Self> {
        Self::parse_within(text, scope, rules, &mut 0)
    }

    /// As [`Self::parse`], for an expression that must be true or false. Those of its [`conjuncts`](super::conjuncts)
    /// whose positions are `left_out` are not read.
    pub fn parse_condition(text: &str, left_out: &[usize], scope: &Scope, rules: Rules) -> Checked<Self> {
        with_tree(text, |tree| {
            let mut translator = Translator::new(scope, rules);
            let mut parts = Vec::new();
            for (at, part) in split_at_and(tree).into_iter().enumerate() {
                if !left_out.contains(&at) {
                    parts.push(translator.truth(part)?);
                }
            }
            Ok(Self { expr: Expr::case(vec![Condition::All(parts).then(1.0)], 0.0.into()), kind: Kind::Number })
        })
    }

    /// As [`Self::parse`], for one of several expressions. `nodes` counts what all of them hold so far.
    pub fn parse_within(text: &str, scope: &Scope, rules: Rules, nodes: &mut usize) -> Checked<Self> {
        let formula = with_tree(text, |tree| {
            let mut translator = Translator::new(scope, rules);
            let formula = translator.formula(tree)?;
            *nodes += translator.work / WORK_AS_A_NODE;
            Ok(formula)
        })?;
        formula.expr.walk(&mut |node| *nodes += weight(node));
        if *nodes > MOST_NODES_IN_ALL {
            return Err("makes the derived fields too complex in all; use fewer or simpler ones".into());
        }
        Ok(formula)
    }
}

fn weight(node: &Expr) -> usize {
    if let Expr::Lookup { entries, .. } = node { 1 + entries.len() / 8 } else { 1 }
}

fn size(typed: &Typed) -> usize {
    let mut size = 0;
    match typed {
        Typed::Value(value, _) => value.walk(&mut |node| size += weight(node)),
        Typed::Truth(condition) => condition.walk(&mut |node| size += weight(node)),
        Typed::Literal(_) => {}
    }
    size
}

fn too_complex(sql: &Sql) -> String {
    format!("is too complex at {}; simplify it", shown(sql))
}

struct Translator<'a> {
    scope: &'a Scope<'a>,
    rules: Rules,
    /// What the scope gave, by folded name.
    operands: foldhash::HashMap<String, Operand>,
    depth: usize,
    work: usize,
}

impl<'a> Translator<'a> {
    fn new(scope: &'a Scope<'a>, rules: Rules) -> Self {
        Self { scope, rules, operands: foldhash::HashMap::default(), depth: 0, work: 0 }
    }

    fn add_work(&mut self, work: usize, sql: &Sql) -> Checked<()> {
        self.work += work;
        if self.work > MOST_WORK { Err(too_complex(sql)) } else { Ok(()) }
    }

    fn operand(&mut self, name: &str) -> Checked<Operand> {
        Ok(match self.operands.entry(fold(name)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert((self.scope)(name)?).clone(),
        })
    }

    /// One side of a comparison with `others`.
    fn compared<'s>(&mut self, sql: &Sql, others: impl IntoIterator<Item = &'s Sql>) -> Checked<Typed> {
        let typed = self.any(sql)?;
        let (Sql::Identifier(name), Rules::Meant) = (unnested(sql), self.rules) else { return Ok(typed) };
        let operand = self.operand(&name.value)?;
        for constant in others.into_iter().filter_map(constant) {
            if operand.placeholders.contains(&constant) {
                return Ok(Typed::Value(operand.value, operand.kind));
            }
            if let (Kind::Text(levels), true) = (&operand.kind, operand.is_labelled)
                && !levels.contains(&number::spell(constant))
            {
                return Err(format!(
                    "compares {} with the code {constant}, but its values are labels; write the label in single quotes, or upload with number={}",
                    shown(sql),
                    name.value
                ));
            }
        }
        Ok(typed)
    }

    /// Refuses values that could be compared, but not in the way that was meant.
    fn check_meeting(&self, whole: &Sql, parts: &[&Typed], are_ordered: bool) -> Checked<()> {
        if self.rules == Rules::Literal {
            return Ok(());
        }
        let has = |test: fn(&Typed) -> bool| parts.iter().any(|part| test(part));
        if are_ordered && has(Typed::is_text) && has(Typed::is_number_literal) {
            return Err(format!(
                "orders text against a number in {}, where '10' would come before 5; list the levels with IN, or correct the column",
                shown(whole)
            ));
        }
        if has(|part| matches!(part, Typed::Value(_, Kind::Date))) && has(Typed::has_short_year) {
            return Err(short_year(whole));
        }
        Ok(())
    }

    fn any(&mut self, sql: &Sql) -> Checked<Typed> {
        let sql = unnested(sql);
        if self.depth > DEEPEST {
            return Err(too_deep(&sql.to_string()));
        }
        self.depth += 1;
        let typed = self.translate(sql)?;
        self.depth -= 1;

        let size = size(&typed);
        if size > MOST_NODES {
            return Err(too_complex(sql));
        }
        self.add_work(size * WORK_PER_NODE + typed.level_work(), sql)?;
        Ok(typed)
    }

    fn translate(&mut self, sql: &Sql) -> Checked<Typed> {
        let negated_if =
            |negated: bool, condition: Condition| Typed::Truth(if negated { !condition } else { condition });
        Ok(match sql {
            Sql::Identifier(name) => match self.operand(&name.value)? {
                Operand { value: Expr::Null, .. } => Typed::Literal(Literal::Null),
                Operand { value, kind, placeholders, .. } => Typed::Value(value.null_if_in(&placeholders), kind),
            },
            Sql::Value(value) => Typed::Literal(literal(&value.value).ok_or_else(|| not_allowed(&sql.to_string()))?),
            Sql::TypedString(text) if text.data_type == DataType::Date => {
                Typed::Value(self.date(&Sql::Value(text.value.clone()))?, Kind::Date)
            }
            Sql::UnaryOp { op: UnaryOperator::Not, expr } => Typed::Truth(!self.truth(expr)?),
            Sql::UnaryOp { op: UnaryOperator::Plus, expr } => Typed::Value(self.number(expr)?, Kind::Number),
            Sql::UnaryOp { op: UnaryOperator::Minus, expr } => match self.number(expr)? {
                Expr::Constant(value) => Typed::Literal(Literal::Number(0.0 - value)),
                value => Typed::Value(value.call(Function::Negate), Kind::Number),
            },
            Sql::BinaryOp { left, op, right } => self.binary(sql, left, op, right)?,
            Sql::IsNull(inner) | Sql::IsNotNull(inner) => {
                let value = self.formula(inner)?.expr;
                negated_if(matches!(sql, Sql::IsNotNull(_)), Condition::IsNull(value))
            }
            Sql::In { expr, target: InTarget::List(list), negated, .. } => {
                let value = self.compared(expr, list)?;
                self.add_work(size(&value) * list.len() * WORK_PER_NODE, sql)?;
                let list = list.iter().map(|item| self.any(item)).collect::<Checked<Vec<_>>>()?;
                self.check_meeting(sql, &[&value].into_iter().chain(&list).collect::<Vec<_>>(), false)?;
                let found = typed::is_in(&value, &list, self.rules);
                negated_if(*negated, found.ok_or_else(|| mismatch(sql, [&value].into_iter().chain(&list)))?)
            }
            Sql::Between { expr, negated, low, high } => {
                let value = self.compared(expr, [&**low, &**high])?;
                let low = self.any(low)?;
                let high = self.any(high)?;
                let above = self.compare(sql, &value, Comparison::GreaterOrEqual, &low)?;
                let below = self.compare(sql, &value, Comparison::LessOrEqual, &high)?;
                negated_if(*negated, above.and(below))
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(sql, operand.as_deref(), conditions, else_result.as_deref())?
            }
            Sql::Function(function) => self.call(sql, function)?,
            _ => return Err(not_allowed(&sql.to_string())),
        })
    }

    fn binary(&mut self, whole: &Sql, left: &Sql, operator: &BinaryOperator, right: &Sql) -> Checked<Typed> {
        let number = |value: Expr| Ok(Typed::Value(value, Kind::Number));
        let comparison = match operator {
            BinaryOperator::Plus | BinaryOperator::Minus => return number(self.sum(whole)?),
            BinaryOperator::Multiply => return number(self.number(left)? * self.number(right)?),
            BinaryOperator::Divide => return number(self.number(left)? / self.number(right)?),
            BinaryOperator::And | BinaryOperator::Or => {
                let links = chain(whole, |other| other == operator);
                let items = links.iter().map(|link| self.truth(link.operand)).collect::<Checked<_>>()?;
                let is_and = *operator == BinaryOperator::And;
                return Ok(Typed::Truth(if is_and { Condition::All(items) } else { Condition::Any(items) }));
            }
            BinaryOperator::Eq => Comparison::Equal,
            BinaryOperator::NotEq => Comparison::NotEqual,
            BinaryOperator::Lt => Comparison::Less,
            BinaryOperator::LtEq => Comparison::LessOrEqual,
            BinaryOperator::Gt => Comparison::Greater,
            BinaryOperator::GtEq => Comparison::GreaterOrEqual,
            _ => return Err(not_allowed(&whole.to_string())),
        };
        let typed_left = self.compared(left, [right])?;
        let typed_right = self.compared(right, [left])?;
        Ok(Typed::Truth(self.compare(whole, &typed_left, comparison, &typed_right)?))
    }

    fn sum(&mut self, whole: &Sql) -> Checked<Expr> {
        let mut items = Vec::new();
        for link in chain(whole, |operator| matches!(operator, BinaryOperator::Plus | BinaryOperator::Minus)) {
            let item = self.number(link.operand)?;
            items.push(if link.operator == Some(&BinaryOperator::Minus) { item.call(Function::Negate) } else { item });
        }
        Ok(Expr::Sum(items))
    }

    fn compare(&mut self, whole: &Sql, left: &Typed, comparison: Comparison, right: &Typed) -> Checked<Condition> {
        self.check_meeting(whole, &[left, right], !matches!(comparison, Comparison::Equal | Comparison::NotEqual))?;
        // The same left side may be compared many times.
        self.add_work(size(left) * WORK_PER_NODE, whole)?;
        typed::compare(comparison, left, right, self.rules).ok_or_else(|| mismatch(whole, [left, right]))
    }

    fn case(
        &mut self,
        whole: &Sql,
        subject: Option<&Sql>,
        cases: &[CaseWhen],
        otherwise: Option<&Sql>,
    ) -> Checked<Typed> {
        let values = || cases.iter().map(|case| &case.condition);
        let subject = subject.map(|subject| self.compared(subject, values())).transpose()?;
        let mut conditions = Vec::new();
        for case in cases {
            conditions.push(match &subject {
                Some(subject) => {
                    let value = self.any(&case.condition)?;
                    self.compare(whole, subject, Comparison::Equal, &value)?
                }
                None => self.truth(&case.condition)?,
            });
        }
        let null = Sql::value(Value::Null);
        let results: Vec<_> = cases.iter().map(|case| &case.result).chain([otherwise.unwrap_or(&null)]).collect();
        self.choice(whole, &results, false, |mut results| {
            let otherwise = results.pop().unwrap_or(Expr::Null);
            let branches = conditions.into_iter().zip(results).map(|(condition, result)| condition.then(result));
            Expr::case(branches.collect(), otherwise)
        })
    }

    fn call(&mut self, whole: &Sql, function: &ast::Function) -> Checked<Typed> {
        let arguments = arguments(function).ok_or_else(|| not_allowed(&whole.to_string()))?;
        let name = function.name.to_string().to_lowercase();
        let value = match (name.as_str(), &arguments[..]) {
            ("coalesce", [_, ..]) => return self.choice(whole, &arguments, false, Expr::Coalesce),
            ("least", [_, ..]) => return self.choice(whole, &arguments, true, Expr::Least),
            ("greatest", [_, ..]) => return self.choice(whole, &arguments, true, Expr::Greatest),
            ("abs", [value]) => self.number(value)?.call(Function::Abs),
            ("ln", [value]) => self.number(value)?.call(Function::Ln),
            ("sqrt", [value]) => self.number(value)?.call(Function::Sqrt),
            ("days_between", [from, to]) => {
                let from = self.date(from)?.call(Function::DayNumber);
                self.date(to)?.call(Function::DayNumber) - from
            }
            ("abs" | "ln" | "sqrt", _) => return Err(format!("has {}, but {name} takes one number", shown(whole))),
            ("days_between", _) => return Err(format!("has {}, but {name} takes two dates", shown(whole))),
            _ => return Err(not_allowed(&whole.to_string())),
        };
        Ok(Typed::Value(value, Kind::Number))
    }

    /// An expression that gives one of `parts`, and so has their type.
    fn choice(
        &mut self,
        whole: &Sql,
        parts: &[&Sql],
        are_ordered: bool,
        build: impl FnOnce(Vec<Expr>) -> Expr,
    ) -> Checked<Typed> {
        let parts = parts.iter().map(|part| self.any(part)).collect::<Checked<Vec<_>>>()?;
        self.check_meeting(whole, &parts.iter().collect::<Vec<_>>(), are_ordered)?;
        let Unified { values, kind } = typed::unify(&parts).ok_or_else(|| mismatch(whole, &parts))?;
        let is_truth =
            |part: &Typed| matches!(part, Typed::Truth(_) | Typed::Literal(Literal::Truth(_) | Literal::Null));
        if parts.iter().all(is_truth) {
            return Ok(Typed::Truth(Condition::Compare(Comparison::Equal, build(values), 1.0.into())));
        }
        Ok(Typed::Value(build(values), kind))
    }

    fn formula(&mut self, sql: &Sql) -> Checked<Formula> {
        Ok(match self.any(sql)? {
            Typed::Value(expr, kind) => Formula { expr, kind },
            Typed::Literal(Literal::Text(text)) => {
                Formula { expr: 0.0.into(), kind: Kind::Text([trim(&text).to_owned()].into()) }
            }
            other => Formula { expr: other.to_number().unwrap_or(Expr::Null), kind: Kind::Number },
        })
    }

    fn number(&mut self, sql: &Sql) -> Checked<Expr> {
        let typed = self.any(sql)?;
        let remedy = match typed {
            Typed::Value(_, Kind::Date) => "use days_between(from, to)",
            _ => "compare it, as in CASE WHEN … THEN 1 ELSE 0 END",
        };
        typed
            .to_number()
            .ok_or_else(|| format!("needs a number, but {} is {}; {remedy}", shown(sql), typed.type_name()))
    }

    fn date(&mut self, sql: &Sql) -> Checked<Expr> {
        let typed = self.any(sql)?;
        if self.rules == Rules::Meant && typed.has_short_year() {
            return Err(short_year(sql));
        }
        typed.to_date().ok_or_else(|| {
            format!(
                "needs a date, but {} is {}; use a date column, or write '2024-03-31'",
                shown(sql),
                typed.type_name()
            )
        })
    }

    fn truth(&mut self, sql: &Sql) -> Checked<Condition> {
        let typed = self.any(sql)?;
        typed.to_truth().ok_or_else(|| {
            format!("needs true or false, but {} is {}; compare it with a value", shown(sql), typed.type_name())
        })
    }
}

/// An operand of a chain such as `a + b - c`, and the operator before it.
struct Link<'a> {
    operator: Option<&'a BinaryOperator>,
    operand: &'a Sql,
}

/// A chain is one level deep, however long it is.
fn chain(mut rest: &Sql, continues: impl Fn(&BinaryOperator) -> bool) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    while let Sql::BinaryOp { left, op, right } = rest
        && continues(op)
    {
        links.push(Link { operator: Some(op), operand: right });
        rest = left;
    }
    links.push(Link { operator: None, operand: rest });
    links.reverse();
    links
}

fn unnested(mut sql: &Sql) -> &Sql {
    while let Sql::Nested(inner) = sql {
        sql = inner;
    }
    sql
}

/// The number, if one is written out.
fn constant(sql: &Sql) -> Option<f64> {
    match unnested(sql) {
        Sql::UnaryOp { op: UnaryOperator::Minus, expr } => Some(-constant(expr)?),
        Sql::Value(value) if let Some(Literal::Number(number)) = literal(&value.value) => Some(number),
        _ => None,
    }
}

fn short_year(sql: &Sql) -> String {
    format!("has a two-digit year in {}; write the date as '2024-03-31'", shown(sql))
}

fn literal(value: &Value) -> Option<Literal> {
    match value {
        Value::Null => Some(Literal::Null),
        Value::Boolean(truth) => Some(Literal::Truth(*truth)),
        Value::SingleQuotedString(text) => Some(Literal::Text(text.clone())),
        Value::Number(digits, false) => {
            digits.parse().ok().filter(|value: &f64| value.is_finite()).map(Literal::Number)
        }
        _ => None,
    }
}

fn arguments(function: &ast::Function) -> Option<Vec<&Sql>> {
    let ast::FunctionArguments::List(list) = &function.args else { return None };
    let plain = list.args.iter().map(|argument| match argument {
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    });
    plain.collect()
}

fn shown(sql: &Sql) -> String {
    quoted(&sql.to_string())
}

fn mismatch<'a>(whole: &Sql, parts: impl IntoIterator<Item = &'a Typed>) -> String {
    let mut types: Vec<_> = parts.into_iter().map(Typed::type_name).filter(|name| *name != "null").collect();
    types.sort_unstable();
    types.dedup();
    format!("mixes {} in {}; give values of one type, with a date as '2024-03-31'", types.join(" and "), shown(whole))
}
