//! A model's main page: its versions side by side, promotion, and the history.

use askama::Template;

use super::{Reply, Visit, releases, show};
use crate::base::Result;
use crate::model::{Metrics, Model, Points, Version};
use crate::registry::Reference;
use crate::report::figures::{NONE, api_words, count, exact_percent, fixed, shortened, time};
use crate::report::history::history_table;
use crate::report::performance::auc_interval;
use crate::report::table::{Cell, Table, Tone};
use crate::report::{facts, tiles, verdict};
use crate::revision::ReviseOptions;
use crate::service::ShadowReport;
use crate::store::{Action, Event, LIVE};

/// The versions that fit side by side.
const COMPARED: usize = 4;
/// The versions that the heading links to.
const LINKED: usize = 12;
/// The engines that an export's SQL can be for.
const DIALECTS: [&str; 6] = ["sqlite", "postgres", "duckdb", "spark", "bigquery", "snowflake"];
const LATEST_EVENTS: usize = 100;

/// The version that a page is about, as its heading and its tabs need it.
pub struct Subject {
    pub name: String,
    pub number: i64,
    pub aliases: Vec<String>,
    pub live: Option<i64>,
    /// All of the model's, newest first.
    pub versions: Vec<i64>,
}

impl Subject {
    /// A bare name means the live version or, while none is live, the newest.
    pub async fn find(visit: &Visit, reference: &str) -> Result<Self> {
        let name = Reference::parse(reference)?.name;
        let outline = visit.service.outline(name).await?;
        let live = outline.aliases.get(LIVE).copied();
        let number = match live {
            None if reference == name => outline.versions[0],
            _ => visit.service.resolve(Reference::parse(reference)?).await?,
        };
        let aliases = outline.aliases.into_iter().filter(|(_, version)| *version == number).map(|(alias, _)| alias);
        Ok(Self { name: name.into(), number, aliases: aliases.collect(), live, versions: outline.versions })
    }

    pub fn is_live(&self) -> bool {
        self.live == Some(self.number)
    }

    pub fn reference(&self) -> Reference<'_> {
        Reference::version(&self.name, self.number)
    }

    /// As in `credit@3`.
    pub fn title(&self) -> String {
        format!("{}@{}", self.name, self.number)
    }

    /// This version, the live one, and the newest others, up to `most`. The newest comes first.
    pub fn with_neighbours(&self, most: usize) -> Vec<i64> {
        let mut chosen = vec![self.number];
        for version in self.live.iter().chain(&self.versions) {
            if chosen.len() < most && !chosen.contains(version) {
                chosen.push(*version);
            }
        }
        chosen.sort_by(|a, b| b.cmp(a));
        chosen
    }

    pub fn linked_versions(&self) -> Vec<i64> {
        self.with_neighbours(LINKED)
    }

    pub fn has_unlinked_versions(&self) -> bool {
        self.versions.len() > LINKED
    }
}

#[derive(Template)]
#[template(path = "model.html", config = "src/report/askama.toml")]
struct ModelPage<'a> {
    visit: &'a Visit,
    subject: &'a Subject,
    model: &'a Model,
    comparison: Table,
    shadow: Option<ShadowReport>,
    history: Table,
    /// Customers' erasures, which could crowd out all else.
    erasures: Table,
    /// The version that was live before the one that is now.
    previously_live: Option<i64>,
}

impl ModelPage<'_> {
    fn is_shadow(&self) -> bool {
        self.shadow.as_ref().is_some_and(|shadow| shadow.version == self.subject.number)
    }

    /// The same points on another scale would be other probabilities, so the form starts with this version's.
    fn address_for_points(&self) -> String {
        let Points { base, odds, pdo } = self.model.policy.points.unwrap_or_default();
        format!("upload?points=true&name={}&base={base}&odds={odds}&pdo={pdo}", self.subject.name)
    }
}

pub async fn page(visit: &Visit, reference: &str) -> Result<Reply> {
    let subject = Subject::find(visit, reference).await?;
    let mut documents = Vec::new();
    for number in subject.with_neighbours(COMPARED) {
        documents.push(visit.service.version(visit.caller, Reference::version(&subject.name, number)).await?);
    }
    let versions: Vec<&Version> = documents.iter().map(|document| &document.content).collect();
    let own = versions.iter().find(|version| version.version == subject.number).unwrap_or(&versions[0]);
    let latest = |is_wanted: fn(&Event) -> bool| visit.service.latest_events(&subject.name, LATEST_EVENTS, is_wanted);
    let changes = latest(|event| event.action != Action::Erase).await?;
    let erasures = latest(|event| event.action == Action::Erase).await?;
    let promotions = latest(|event| event.action == Action::SetAlias && event.alias.as_deref() == Some(LIVE)).await?;
    let shadow = releases::shadow(visit, &subject).await?;
    show(&ModelPage {
        visit,
        subject: &subject,
        model: &own.model,
        comparison: comparison(&versions, shadow.as_ref().map(|shadow| shadow.version)),
        shadow,
        history: history_table(&changes),
        erasures: history_table(&erasures),
        previously_live: previously_live(&subject, &promotions),
    })
}

/// `promotions` come newest first.
fn previously_live(subject: &Subject, promotions: &[Event]) -> Option<i64> {
    let mut promoted = promotions.iter().filter_map(|event| event.version);
    promoted.find(|version| Some(*version) != subject.live && subject.versions.contains(version))
}

/// Makes a new version, and goes on to the page where it can be promoted.
pub(super) async fn revise(visit: &Visit, subject: &Subject, options: ReviseOptions) -> Result<Reply> {
    let revised = visit.service.revise(visit.caller, subject.reference(), options, None).await?;
    Ok(visit.redirect(&format!("models/{}@{}", subject.name, revised.content.stored.version)))
}

/// A column for each version.
fn comparison(versions: &[&Version], shadow: Option<i64>) -> Table {
    let titles: Vec<String> = versions.iter().map(|version| format!("{}@{}", version.name, version.version)).collect();
    let header: Vec<&str> = [""].into_iter().chain(titles.iter().map(String::as_str)).collect();
    let mut table = Table::new(&header, &[]);
    let mut add_row = |name: &str, cell: &dyn Fn(&Version) -> Cell| {
        let cells: Vec<Cell> = versions.iter().map(|version| cell(version)).collect();
        if !cells.iter().all(Cell::is_empty) {
            table.row([Cell::from(name)].into_iter().chain(cells));
        }
    };
    add_row("Status", &|version| Cell {
        link: Some(format!("models/{}@{}", version.name, version.version)),
        ..status(version, shadow)
    });
    add_row("Kind", &|version| facts::kind(&version.model).into());
    add_row("Created (UTC)", &|version| time(&version.created_at).into());
    add_row("Dataset", &|version| facts::dataset(&version.model).unwrap_or(NONE).into());
    add_row("Features", &|version| count(version.model.predictor.features.len() as f64).into());
    add_row("Training AUC", &training_auc);
    add_row("Validation AUC", &|version| validated(version, |metrics| format!("{:.4}", metrics.auc)));
    add_row("Its 95% interval", &|version| validated(version, auc_interval));
    add_row("Validation KS", &|version| validated(version, |metrics| format!("{:.4}", metrics.ks)));
    add_row("Validation log-loss", &|version| validated(version, |metrics| fixed(metrics.log_loss, 4)));
    add_row("Revises", &|version| {
        version.model.origin.parent.map_or(NONE.into(), |parent| format!("@{parent}")).into()
    });
    add_row("Cut-off", &|version| version.model.policy.cutoff.map_or(NONE.into(), exact_percent).into());
    add_row("Warnings", &warnings);
    add_row("Note", &|version| shortened(version.model.origin.note.as_deref().unwrap_or_default(), 120).into());
    add_row("", &|version| Cell::link("Report", format!("v1/models/{}@{}/report", version.name, version.version)));
    table
}

fn status(version: &Version, shadow: Option<i64>) -> Cell {
    if version.aliases.iter().any(|alias| alias == LIVE) {
        Cell::badge(version.aliases.join(", "), Tone::Good)
    } else if verdict::held_back(&version.model).is_some() {
        Cell::badge("held back", Tone::Bad)
    } else if shadow == Some(version.version) {
        Cell::badge("shadow", Tone::Plain)
    } else if version.aliases.is_empty() {
        Cell::badge("not live", Tone::Plain)
    } else {
        Cell::badge(version.aliases.join(", "), Tone::Plain)
    }
}

fn validated(version: &Version, show: fn(&Metrics) -> String) -> Cell {
    version.model.measurements.validation().map_or(NONE.into(), show).into()
}

fn training_auc(version: &Version) -> Cell {
    fixed(version.model.measurements.training().map(|metrics| metrics.auc), 4).into()
}

fn warnings(version: &Version) -> Cell {
    let mut codes: Vec<_> = version.model.warnings.iter().map(|warning| api_words(&warning.code)).collect();
    codes.dedup();
    codes.join(", ").into()
}
