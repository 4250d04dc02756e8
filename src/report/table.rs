//! A table that a page or a terminal can show.

use askama::Template;

/// The levels that a cell shows before it says how many more there are.
pub const SHOWN_LEVELS: usize = 8;

/// In bytes. A longer text that reads like a range is a user's own.
const LONGEST_RANGE: usize = 44;

/// Columns of words come first, on the left, and then columns of figures, on the right.
#[derive(Template)]
#[template(path = "table.html", config = "src/report/askama.toml")]
pub struct Table {
    pub header: Vec<String>,
    pub word_columns: usize,
    pub rows: Vec<Vec<Cell>>,
}

impl askama::filters::HtmlSafe for Table {}

impl Table {
    pub fn new(words: &[&str], figures: &[&str]) -> Self {
        let header = words.iter().chain(figures).map(|name| name.to_string()).collect();
        Self { header, word_columns: words.len(), rows: Vec::new() }
    }

    pub fn row<T: Into<Cell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// The table without the columns that have nothing to say in any row.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (1..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.header.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
                if column < self.word_columns {
                    self.word_columns -= 1;
                }
            }
        }
        self
    }
}

/// A terminal shows only `text`. The other fields are how a page dresses it.
#[derive(Default)]
pub struct Cell {
    pub text: String,
    pub link: Option<String>,
    /// Makes the text a badge.
    pub tone: Option<Tone>,
    /// Smaller words after the text.
    pub remark: Option<String>,
    /// Shown when the pointer rests on the cell.
    pub tooltip: Option<String>,
    /// Shown in place of the text, each in a box of its own.
    pub levels: Vec<String>,
    /// How many further levels there are.
    pub more_levels: usize,
    pub bar: Option<Bar>,
    /// From -1 to 1: the colour of a cell in a heat map.
    pub heat: Option<f64>,
}

/// How much attention something needs, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Good,
    Watch,
    Bad,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Watch => "watch",
            Self::Bad => "bad",
        }
    }
}

/// A bar beside a figure, in percent of the room for it.
pub struct Bar {
    pub start: f64,
    pub length: f64,
    pub class: &'static str,
}

impl Cell {
    pub fn link(text: impl Into<String>, target: String) -> Self {
        Self { text: text.into(), link: Some(target), ..Self::default() }
    }

    pub fn badge(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), tone: Some(tone), ..Self::default() }
    }

    /// The first few levels, and the number of the others.
    pub fn some_levels(levels: &[impl AsRef<str>]) -> Self {
        let shown = levels.len().min(SHOWN_LEVELS);
        let mut cell = Self::all_levels(&levels[..shown]);
        cell.more_levels = levels.len() - shown;
        if cell.more_levels > 0 {
            cell.text += &format!(" and {} more", cell.more_levels);
        }
        cell
    }

    /// A level may hold a comma, so commas cannot separate them.
    pub fn all_levels(levels: &[impl AsRef<str>]) -> Self {
        let levels: Vec<String> = levels.iter().map(|level| level.as_ref().to_owned()).collect();
        Self { text: levels.join(" | "), levels, ..Self::default() }
    }

    /// A figure with a bar that is full at `largest`.
    pub fn with_bar(text: String, value: f64, largest: f64) -> Self {
        let bar = Bar { start: 0.0, length: 100.0 * fraction(value, largest), class: "size" };
        Self { text, bar: Some(bar), ..Self::default() }
    }

    /// The same with a grey bar, for a figure that another is compared with.
    pub fn with_grey_bar(text: String, value: f64, largest: f64) -> Self {
        let bar = Bar { start: 0.0, length: 100.0 * fraction(value, largest), class: "past" };
        Self { text, bar: Some(bar), ..Self::default() }
    }

    /// A change in log-odds, with a bar from the middle: right for riskier, and left for safer.
    pub fn effect(log_odds: f64, largest: f64) -> Self {
        let length = 50.0 * fraction(log_odds.abs(), largest);
        let bar = if log_odds > 0.0 {
            Bar { start: 50.0, length, class: "riskier" }
        } else {
            Bar { start: 50.0 - length, length, class: "safer" }
        };
        Self { text: format!("{log_odds:+.2}"), bar: Some(bar), ..Self::default() }
    }

    /// A page breaks only long cells over several lines, so that a date or a range stays whole.
    fn is_long(&self) -> bool {
        let remark = self.remark.as_deref().unwrap_or_default();
        let is_range = self.text.contains(" to < ") && self.text.len() <= LONGEST_RANGE;
        !is_range && (self.text.len() + remark.len() > 20 || self.levels.len() > 2)
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() || self.text == super::figures::NONE
    }
}

fn fraction(value: f64, largest: f64) -> f64 {
    if largest > 0.0 && value.is_finite() { (value / largest).clamp(0.0, 1.0) } else { 0.0 }
}

/// The largest magnitude, which fills a bar.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).fold(0.0, f64::max)
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// A row whose cells are a mixture of text and [`Cell`]s.
macro_rules! cells {
    ($($cell:expr),+ $(,)?) => {
        vec![$($crate::report::table::Cell::from($cell)),+]
    };
}
pub(crate) use cells;
