//! JSON records, read straight into a tile.

use crate::base::simd::vectorised;
use crate::base::{Error, Result, check_json_syntax, not_json};
use crate::cell::{Cell, fold};
use crate::scoring::answers::AllOrNothing;
use crate::scoring::value::{Flag, Value};
use crate::scoring::{Ask, Prediction, Refusal, Scorer, Tally, Tile};
use crate::table::json::{HALF_A_PAIR, Reader, Slots};

/// Records are written row by row, so their tile must fit in the first-level cache.
const MOST_TILE_ROWS: usize = 128;

impl Scorer {
    /// p(Y=1|x) for a JSON object, or for each in a JSON array. Fields bind by name.
    pub fn probabilities(&self, json: &str) -> Result<Vec<f64>> {
        let mut found = Vec::new();
        score(self, json.as_bytes(), Ask::default(), |prediction| found.push(prediction.probability))?;
        Ok(found)
    }
}

/// Whether the body is an array of records.
pub fn is_batch(body: &[u8]) -> bool {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start().starts_with(b"[")
}

/// Gives each prediction to `take`, in order. After an error, those given so far must be discarded.
pub fn score(scorer: &Scorer, body: &[u8], ask: Ask, mut take: impl FnMut(&Prediction)) -> Result<Tally, Refusal> {
    let mut answers = AllOrNothing::new(scorer, ask.audience);
    score_tiles(scorer, body, ask, |tile| answers.answer(tile, &mut take))?;
    answers.finish().map_err(|mut refusal| {
        if let Ok(text) = without_mark(body)
            && let Some(record) = first_refused(text, &refusal.error)
        {
            scorer.add_hint(&mut refusal.error, record);
        }
        refusal
    })
}

/// The body's text, without a byte-order mark.
#[inline]
fn without_mark(body: &[u8]) -> Result<&str> {
    let text = std::str::from_utf8(body).map_err(not_json)?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// Gives each tile to `take` once it is scored, whatever became of its rows.
#[inline]
pub fn score_tiles(scorer: &Scorer, body: &[u8], ask: Ask, mut take: impl FnMut(&Tile)) -> Result<()> {
    let text = without_mark(body)?;
    let mut records = Records::new(text);
    // A field takes at least six bytes, so a short body gets a small tile.
    let tile_rows =
        if records.is_batch { (text.len() / 6 / scorer.inputs.len().max(1)).clamp(1, MOST_TILE_ROWS) } else { 1 };
    let mut tile = Tile::answering(scorer, &scorer.reading, tile_rows, ask);
    while records.has_more {
        tile.start();
        let rows = records.read_into(&mut tile, tile_rows).ok_or_else(|| syntax_error(text))?;
        tile.score(rows);
        take(&tile);
    }
    if records.reader.peek().is_some() {
        return Err(syntax_error(text));
    }
    Ok(())
}

/// The text of the first record that the error is about.
#[cold]
fn first_refused<'a>(text: &'a str, error: &Error) -> Option<&'a str> {
    let mut reader = Records::new(text).reader;
    for _ in 0..error.errors.first()?.record? {
        reader.peek()?;
        reader.any()?;
        reader.expect(b',')?;
    }
    reader.peek()?;
    reader.any()
}

/// The fast reader only knows that the text is wrong. serde_json says where and how.
fn syntax_error(text: &str) -> Error {
    check_json_syntax(text.as_bytes()).err().unwrap_or_else(|| not_json(HALF_A_PAIR))
}

/// One record, or an array of them.
struct Records<'a> {
    reader: Reader<'a>,
    is_batch: bool,
    has_more: bool,
}

impl<'a> Records<'a> {
    fn new(text: &'a str) -> Self {
        let mut reader = Reader::new(text);
        let is_batch = reader.eat(b'[');
        let is_empty = is_batch && reader.eat(b']');
        Self { reader, is_batch, has_more: !is_empty }
    }

    /// Returns how many records it read, or `None` if the text is not JSON.
    fn read_into(&mut self, tile: &mut Tile, most: usize) -> Option<usize> {
        let mut record = Record { tile, row: 0, folded: String::new(), nested_keys: None, null_inputs: Vec::new() };
        while self.has_more && record.row < most {
            if self.reader.eat(b'{') {
                vectorised!(self.reader.fields(&mut record, self.is_batch))?;
                record.fill_null_objects();
            } else {
                self.reader.any()?;
                record.tile.mark_unreadable(record.row);
            }
            record.row += 1;
            self.has_more = self.is_batch && self.reader.eat(b',');
            if self.is_batch && !self.has_more {
                self.reader.expect(b']')?;
            }
        }
        Some(record.row)
    }
}

/// The row of a tile that an object's fields go to.
struct Record<'t, 'a> {
    tile: &'t mut Tile<'a>,
    row: usize,
    folded: String,
    /// The inputs' folded names that have a dot, with their positions. They are sought once a record has an inner object.
    nested_keys: Option<Vec<(&'a str, usize)>>,
    /// Inputs that are fields of an object which this record gave as null.
    null_inputs: Vec<usize>,
}

impl<'a> Record<'_, 'a> {
    fn nested_keys(&mut self) -> &[(&'a str, usize)] {
        let positions = &self.tile.scorer.positions;
        self.nested_keys.get_or_insert_with(|| {
            positions.iter().filter(|(name, _)| name.contains('.')).map(|(name, at)| (name.as_str(), *at)).collect()
        })
    }

    fn inputs_inside(&mut self, key: &str) -> impl Iterator<Item = usize> {
        let start = fold(key) + ".";
        self.nested_keys().iter().filter(move |(name, _)| name.starts_with(&start)).map(|(_, at)| *at)
    }

    /// It waits for the record's end, since `loan` may be null beside a flat key `loan.amount`.
    fn fill_null_objects(&mut self) {
        while let Some(input) = self.null_inputs.pop() {
            if self.tile.flag(input, self.row) == Flag::Absent {
                self.tile.read_cell(input, self.row, Cell::Empty);
            }
        }
    }
}

impl Slots for Record<'_, '_> {
    #[inline(always)]
    fn find(&mut self, key: &str) -> Option<usize> {
        self.tile.scorer.position(key, &mut self.folded)
    }

    #[inline(always)]
    fn spelling(&self, at: usize) -> Option<&[u8]> {
        self.tile.scorer.json_keys.get(at).map(|key| &**key)
    }

    #[inline(always)]
    fn fill(&mut self, at: usize, cell: Cell) {
        self.tile.read_cell(at, self.row, cell);
    }

    fn misfit(&mut self, at: usize, _: &str) {
        self.tile.put(at, self.row, Value::flagged(Flag::WrongType));
    }

    fn has_nested_keys(&mut self) -> bool {
        !self.nested_keys().is_empty()
    }

    fn reaches_into(&mut self, key: &str) -> bool {
        self.inputs_inside(key).next().is_some()
    }

    fn null_object(&mut self, key: &str) {
        let mut inputs: Vec<_> = self.inputs_inside(key).collect();
        inputs.retain(|input| !self.null_inputs.contains(input));
        self.null_inputs.append(&mut inputs);
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::*;
    use crate::base::Code;
    use crate::model::Model;
    use crate::scoring::sigmoid;

    #[test]
    fn agrees_with_serde_json_on_mangled_batches() {
        let document = r#"{"intercept": {"estimate": 0}, "coefficients": [{"feature": "x", "estimate": 0.001}]}"#;
        let scorer = Scorer::new(&Model::import(document.as_bytes()).unwrap()).unwrap();
        let sound = r#"[{"x":1.25,"n":"a\"b"},{"x":-0.5,"n":[1,{}]}, {"x": 1234.56789012345678e-1, "n": null},{"n":7,"\u0078":100},
            {"a:b":true,"x":3,"n":"more than thirty-two bytes of text"},{"x":4,"a:b":1},{"a:b":2,"x":5},{"a:b":2,"x":0.5}]"#;
        let mut random = fastrand::Rng::with_seed(4);
        let mut scored = 0;
        for _ in 0..50_000 {
            let mut text = sound.as_bytes().to_vec();
            for _ in 0..random.usize(0..3) {
                let at = random.usize(..text.len());
                text.splice(
                    at..at + random.usize(0..2),
                    random.bool().then(|| *random.choice(b"0019.-+eE,:\"\\{}[] \n\x0c").unwrap()),
                );
            }
            let text = String::from_utf8(text).unwrap();
            let found = scorer.probabilities(&text);
            let malformed = found.as_ref().is_err_and(|error| error.code == Code::MalformedRequest);
            assert_eq!(malformed, serde_json::from_str::<IgnoredAny>(&text).is_err(), "{text}");
            if let (Ok(Value::Array(records)), Ok(found)) = (serde_json::from_str(&text), found) {
                let expected: Option<Vec<_>> =
                    records.iter().map(|record| Some(sigmoid(0.001 * record["x"].as_f64()?))).collect();
                assert!(expected.is_none_or(|expected| expected == found), "{text}");
                scored += 1;
            }
        }
        assert!(scored > 12_000);
    }
}
