//! A scorecard as a table that a spreadsheet can edit: a row for each bin or level, with its points.

use super::{ImportOptions, Imported};
use crate::base::{Result, fail, limits, listed, quoted};
use crate::cell::{fold, number, trim};
use crate::model::{
    Bin, Card, Coefficient, Estimate, Field, FieldType, Means, Measurements, Model, Origin, Points, Policy, Predictor,
    Reading, Scorecard, Terms,
};
use crate::scoring::{Csv, Scorer, as_typed};
use crate::table::{Allowance, ColumnType, InputFile, ReadOptions, Table, ingest_input};

const BASE: &str = "(base)";
const MISSING: &str = "(missing)";
/// An export's own columns for a scale that is not the usual one, so that it comes back on that scale.
const SCALE_COLUMNS: [&str; 3] = ["scale_base", "scale_odds", "scale_pdo"];
/// More than a card can have levels.
const MOST_ROWS: u64 = limits::STORED_LEVELS as u64;

pub fn write_points_table(model: &Model) -> Result<String> {
    let Some(scorecard) = model.predictor.terms.scorecard() else {
        fail!(InvalidOptions, "format: only a scorecard is a table of points; export this model as json, sql or pmml")
    };
    let scale = model.policy.points.filter(|scale| *scale != Points::default());
    let mut csv = Csv::default();
    for name in ["feature", "lower", "upper", "level", "points"].iter().chain(scale.iter().flat_map(|_| &SCALE_COLUMNS))
    {
        csv.text(name);
    }
    csv.end_row();
    let mut add_row = |feature: &str, bin: &Bin, level: &str| {
        let spelt = |value: Option<f64>| value.map(number::spell).unwrap_or_default();
        for cell in [feature, &spelt(bin.lower), &spelt(bin.upper), level, &spelt(bin.points)] {
            csv.text(cell);
        }
        for value in scale.iter().flat_map(|scale| [scale.base, scale.odds, scale.pdo]) {
            csv.text(&number::spell(value));
        }
        csv.end_row();
    };
    if scorecard.base_points != 0.0 {
        add_row(BASE, &Bin { points: Some(scorecard.base_points), ..Bin::default() }, "");
    }
    for card in &scorecard.cards {
        for bin in &card.bins {
            match (&bin.levels, bin.special) {
                // The table has no other place for a code that the model reads as missing.
                _ if bin.missing => {
                    add_row(&card.feature, bin, MISSING);
                    for token in missing_codes(model, card) {
                        add_row(&card.feature, bin, token);
                    }
                }
                (Some(levels), _) => {
                    for level in levels {
                        add_row(&card.feature, bin, level);
                    }
                }
                (None, special) => add_row(&card.feature, bin, &special.map(number::spell).unwrap_or_default()),
            }
        }
    }
    Ok(String::from_utf8_lossy(&csv.bytes).into_owned())
}

/// The model's `missing_tokens` that this card could otherwise take for a value.
fn missing_codes<'a>(model: &'a Model, card: &Card) -> impl Iterator<Item = &'a String> {
    let is_number = card.bins.iter().any(Bin::is_range);
    model.predictor.reading.missing_tokens.iter().filter(move |token| is_number && number::plain(trim(token)).is_some())
}

/// Reads a file of any format that an upload can have.
pub fn read_points_table(
    input: &InputFile,
    reading: &ReadOptions,
    options: &ImportOptions,
    allowance: &Allowance,
) -> Result<Imported> {
    let sheet = Sheet::read(input, reading, allowance)?;
    let [features, levels] = ["feature", "level"].map(|name| sheet.texts(name));
    let lowers = sheet.numbers("lower")?;
    let uppers = sheet.numbers("upper")?;

    let mut scorecard = Scorecard::default();
    let mut positions = foldhash::HashMap::default();
    let mut base_points = None;
    for (row, points) in sheet.numbers("points")?.into_iter().enumerate() {
        let (Some(feature), Some(points)) = (&features[row], points) else {
            let name = features[row].as_deref().map(|name| format!(", of {},", quoted(name))).unwrap_or_default();
            fail!(InvalidOptions, "row {} of the table{name} needs both its feature and its points", row + 1);
        };
        if fold(feature) == BASE {
            if base_points.replace(points).is_some() {
                fail!(InvalidOptions, "the table has the row {BASE} twice");
            }
            continue;
        }
        let position = *positions.entry(fold(feature)).or_insert(scorecard.cards.len());
        if position == scorecard.cards.len() {
            scorecard.cards.push(Card { feature: feature.clone(), iv: None, bins: Vec::new() });
        }
        let mut bin = Bin { lower: lowers[row], upper: uppers[row], points: Some(points), ..Bin::default() };
        match &levels[row] {
            Some(level) if fold(level) == MISSING => bin.missing = true,
            level => bin.levels = level.clone().map(|level| vec![level]),
        }
        scorecard.cards[position].bins.push(bin);
    }
    scorecard.base_points = base_points.unwrap_or(0.0);

    let [base, odds, pdo] =
        SCALE_COLUMNS.map(|name| Ok::<_, crate::Error>(sheet.numbers(name)?.into_iter().flatten().next()));
    let stated = ImportOptions { base: base?, odds: odds?, pdo: pdo?, ..ImportOptions::default() };
    let model = model_of(scorecard, options.scale(stated.scale(Points::default())))?;
    Scorer::new(&model)?;
    Ok(Imported { model, exported_from: None })
}

/// The intercept stands for the base, and each weight of evidence for its bin's points.
fn model_of(mut scorecard: Scorecard, scale: Points) -> Result<Model> {
    if !scale.are_sound() {
        fail!(InvalidOptions, "odds and pdo must be above 0, and with base below 1e12");
    }
    if scorecard.cards.is_empty() {
        fail!(InvalidOptions, "the table has no feature");
    }
    let mut features = Vec::new();
    let mut are_whole = scorecard.base_points.fract() == 0.0;
    for card in &mut scorecard.cards {
        features.push(settle_kind(card)?);
        for bin in &mut card.bins {
            let points = bin.points.unwrap_or(0.0);
            bin.woe = points / scale.factor();
            are_whole &= points.fract() == 0.0;
        }
        let value = Estimate::without_error(-1.0);
        scorecard.coefficients.push(Coefficient { feature: card.feature.clone(), value, ..Coefficient::default() });
    }
    scorecard.rounded_on = are_whole.then_some(scale);
    let means = Means { log_odds: None, effects: vec![None; features.len()] };
    let predictor = Predictor {
        timing: None,
        reading: Reading::default(),
        derived: Vec::new(),
        inputs: Vec::new(),
        features,
        intercept: Estimate::without_error(scale.log_odds(scorecard.base_points)),
        terms: Terms::Scorecard(scorecard),
        centres: means.clone(),
    };
    let policy = Policy { points: Some(scale), ..Policy::default() };
    Ok(Model::new(Origin::default(), predictor, policy, Measurements { means, ..Measurements::default() }, Vec::new()))
}

/// A feature with ranges is a number. Its ranges are put in order, and its levels become special values.
fn settle_kind(card: &mut Card) -> Result<Field> {
    let name = card.feature.clone();
    let mut field = Field { nullable: card.bins.iter().any(|bin| bin.missing), ..Field::default() };
    if !card.bins.iter().any(Bin::is_range) {
        field.levels = card.bins.iter().flat_map(|bin| bin.levels.clone().unwrap_or_default()).collect();
        field.numeric =
            field.levels.iter().all(|level| number::plain(level).is_some_and(|value| number::spell(value) == *level));
        return Ok(Field { name, kind: FieldType::Category, ..field });
    }
    for bin in &mut card.bins {
        for level in bin.levels.take().unwrap_or_default() {
            let Some(value) = number::plain(&level) else {
                fail!(
                    InvalidOptions,
                    "feature {} has ranges, so its level {} must be a number or {MISSING}",
                    quoted(&name),
                    quoted(&level)
                );
            };
            bin.special = Some(value);
            field.special.push(value);
        }
    }
    let place = |bin: &Bin| if bin.is_range() { bin.lower.unwrap_or(f64::NEG_INFINITY) } else { f64::INFINITY };
    card.bins.sort_by(|a, b| place(a).total_cmp(&place(b)));
    Ok(Field { name, ..field })
}

/// The table's cells. A column that it lacks is empty.
struct Sheet(Table);

impl Sheet {
    fn read(input: &InputFile, reading: &ReadOptions, allowance: &Allowance) -> Result<Self> {
        let file = tempfile::tempfile()?;
        let summary = ingest_input(input, &file, reading, allowance)?;
        let find = summary.finder();
        if find("feature").is_none() || find("points").is_none() {
            fail!(
                InvalidOptions,
                "the body must be a model in JSON, or a table with the columns feature, lower, upper, level and points; it has the columns {}",
                listed(summary.columns.iter().map(|column| &column.name))
            );
        }
        if summary.rows > MOST_ROWS {
            fail!(TooLarge, "a table of points may have up to {MOST_ROWS} rows");
        }
        // Read again, since a level such as 01 or NA must stay as it was written.
        let mut reading = reading.clone();
        reading.text.extend(["feature", "level"].into_iter().filter(|name| find(name).is_some()).map(String::from));
        let file = tempfile::tempfile()?;
        ingest_input(input, &file, &reading, allowance)?;
        Table::map(&file).map(Self)
    }

    fn texts(&self, name: &str) -> Vec<Option<String>> {
        let table = &self.0;
        let mut texts = Vec::new();
        if let Some((column, levels)) =
            table.summary().finder()(name).and_then(|column| Some((column, table.levels(column)?)))
        {
            for block in 0..table.blocks() {
                let codes = table.codes(block, column);
                let level =
                    |row: usize| Some(as_typed(&levels[codes.get(row).checked_sub(1)?].spellings[0]).to_owned());
                texts.extend((0..table.block_rows(block)).map(level));
            }
        }
        texts.resize(table.summary().rows as usize, None);
        texts
    }

    /// An infinite edge is the same as none.
    fn numbers(&self, name: &str) -> Result<Vec<Option<f64>>> {
        let table = &self.0;
        let about = |column: &usize| &table.summary().columns[*column];
        let is_numbers = |column: &usize| table.holds_numbers(*column) && about(column).has_written_numbers();
        let column = table.summary().finder()(name);
        if let Some(column) = column.filter(is_numbers) {
            let cells = (0..table.blocks()).flat_map(|block| (0..table.block_rows(block)).map(move |row| (block, row)));
            return Ok(cells
                .map(|(block, row)| Some(table.numbers(block, column).get(row)).filter(|value| value.is_finite()))
                .collect());
        }
        if column.is_some_and(|column| about(&column).kind == ColumnType::Date) {
            fail!(InvalidOptions, "the table has dates under {name}, where numbers belong");
        }
        let parse = |text: String| match number::plain(&text) {
            Some(value) => Ok(Some(value).filter(|value| value.is_finite())),
            None if ["inf", "infinity", "∞"].contains(&fold(&text).trim_start_matches(['+', '-', '−'])) => Ok(None),
            None => fail!(InvalidOptions, "the table has {} under {name}, where a number belongs", quoted(&text)),
        };
        self.texts(name).into_iter().map(|text| text.map_or(Ok(None), parse)).collect()
    }
}
