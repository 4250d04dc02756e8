//! PMML 4.4: a derived field for each variable, and a regression with a logit link that sums the contributions.

mod cells;
mod element;
mod print;

use element::Element;
use print::{Printer, constant};

use super::lower::{Wanted, lower};
use super::program::Definition;
use super::{Program, digits};
use crate::base::{Budget, Result};
use crate::cell::fold;
use crate::model::Model;
use crate::scoring::Scorer;

pub fn pmml(title: &str, model: &Model, scorer: &Scorer, memory: &Budget) -> Result<String> {
    let program = lower(scorer, Wanted::Probability);
    program.require_writable("XML", is_forbidden)?;
    let mut names = Names { taken: scorer.inputs.iter().map(|input| (fold(&input.name), 1)).collect() };
    let output = names.unused("probability");
    let target = names.unused(
        model
            .origin
            .target
            .as_ref()
            .map(|target| &*target.column)
            .filter(|name| !name.contains(is_forbidden))
            .unwrap_or("default"),
    );
    let variables: Vec<_> = program.variables.iter().map(|variable| names.unused(&variable.label)).collect();

    let application = Element::new("Application").with("name", "logitd").with("version", env!("CARGO_PKG_VERSION"));
    let description = format!("{title}, fingerprint {}", model.fingerprint);
    let inputs = program.columns.iter().map(|column| Element::new("MiningField").with("name", &column.name));
    let target_field = Element::new("MiningField").with("name", &target).with("usageType", "target");
    let output = typed("OutputField", &output, Type::Double).with("feature", "probability").with("value", "1");
    let predictors = program
        .contributions
        .iter()
        .map(|variable| Element::new("NumericPredictor").with("name", &variables[*variable]).with("coefficient", "1"));
    let table = |intercept: f64, category: &str| {
        Element::new("RegressionTable").with("intercept", digits(intercept)).with("targetCategory", category)
    };
    let regression = Element::new("RegressionModel")
        .with("modelName", title)
        .with("functionName", "classification")
        .with("normalizationMethod", "logit")
        .child(Element::new("MiningSchema").children(inputs).child(target_field))
        .child(Element::new("Output").child(output))
        .child(Element::new("LocalTransformations").streamed())
        .child(table(program.base, "1").children(predictors))
        .child(table(0.0, "0"));
    Element::new("PMML")
        .with("xmlns", "http://www.dmg.org/PMML-4_4")
        .with("version", "4.4")
        .child(Element::new("Header").with("description", description).child(application))
        .child(dictionary(&program, &target))
        .child(regression)
        .to_document(derived_fields(&program, &variables, &mut names), memory)
}

fn is_forbidden(c: char) -> bool {
    c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// All fields share one set of names.
struct Names {
    /// How often each folded name has been asked for.
    taken: foldhash::HashMap<String, usize>,
}

impl Names {
    fn unused(&mut self, wanted: &str) -> String {
        let count = self.taken.entry(fold(wanted)).or_default();
        *count += 1;
        match *count {
            1 => wanted.to_owned(),
            2 => self.unused(&format!("{wanted}_")),
            count => self.unused(&format!("{wanted}_{count}")),
        }
    }
}

#[derive(Clone, Copy)]
enum Type {
    Double,
    String,
}

fn typed(element: &'static str, name: &str, kind: Type) -> Element {
    let element = Element::new(element).with("name", name);
    match kind {
        Type::Double => element.with("optype", "continuous").with("dataType", "double"),
        Type::String => element.with("optype", "categorical").with("dataType", "string"),
    }
}

fn dictionary(program: &Program, target: &str) -> Element {
    let inputs = program.columns.iter().map(|column| {
        typed("DataField", &column.name, if cells::is_string(&column.kind) { Type::String } else { Type::Double })
    });
    let classes = ["1", "0"].map(|class| Element::new("Value").with("value", class));
    Element::new("DataDictionary")
        .with("numberOfFields", (program.columns.len() + 1).to_string())
        .children(inputs)
        .child(typed("DataField", target, Type::String).children(classes))
}

/// As elements, a long formula's fields would take many times the memory of their text, so they are made one by one.
fn derived_fields(program: &Program, variables: &[String], names: &mut Names) -> impl Iterator<Item = Element> {
    let mut fields = Vec::new();
    // The field that each column's cells are read from.
    let mut sources = Vec::new();
    for column in &program.columns {
        if cells::is_string(&column.kind) {
            let name = names.unused(&format!("folded({})", column.name));
            fields.push(typed("DerivedField", &name, Type::String).child(cells::folded(&column.name)));
            sources.push(name);
        } else {
            sources.push(column.name.clone());
        }
    }
    let printer = Printer { names: variables };
    let needed = program.needed_for(&program.contributions);
    let used = program.variables.iter().enumerate().filter(move |(at, _)| needed[*at]);
    fields.into_iter().chain(used.map(move |(at, variable)| {
        let expression = match &variable.definition {
            Definition::Cell(column) => cells::value(&program.columns[*column].kind, &sources[*column]),
            Definition::IsMissing(column) => {
                cells::is_missing(program, &program.columns[*column].kind, &sources[*column])
            }
            Definition::HasPercentSign(_) => constant(0.0),
            Definition::Formula(expr) => printer.number(expr),
        };
        typed("DerivedField", &variables[at], Type::Double).child(expression)
    }))
}
