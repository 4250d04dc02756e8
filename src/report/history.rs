//! Who changed a model, when, and why.

use super::figures::time;
use super::table::Table;
use crate::store::{Action, Details, Event, LIVE};

pub fn history_table(events: &[Event]) -> Table {
    let mut table = Table::new(&["When (UTC)", "What", "By", "Note"], &[]);
    for event in events {
        let actor = event.actor.clone().unwrap_or_default();
        table.row([time(&event.created_at), what_happened(event), actor, event.note.clone().unwrap_or_default()]);
    }
    table.without_empty_columns()
}

fn what_happened(event: &Event) -> String {
    let subject = match event.version {
        Some(version) => format!("{}@{version}", event.model),
        None => event.model.clone(),
    };
    let alias = event.alias.as_deref().unwrap_or_default();
    let details = &event.details;
    let dataset = details.dataset_name.as_deref().or(details.dataset.as_deref()).unwrap_or_default();
    match event.action {
        Action::Fit => format!("{subject} was fitted"),
        Action::Import => format!("{subject} was imported"),
        Action::Revise => revision(&subject, event),
        Action::SetAlias if alias == LIVE => promotion(&subject, event),
        Action::SetAlias => format!("{subject} became {alias}"),
        Action::DeleteAlias => format!("The alias {alias} was removed"),
        Action::DeleteVersion | Action::DeleteModel => format!("{subject} was deleted"),
        Action::SetLog => match &event.log {
            Some(log) => format!("Decisions are logged by {} for {} days", log.key, log.days),
            None => "Decisions are logged".into(),
        },
        Action::DeleteLog => "The logging of decisions was stopped".into(),
        Action::Erase => match details.keys {
            Some(keys @ 2..) => format!("The decisions of {keys} customers of {subject} were erased"),
            _ => format!("A customer's decisions were erased from {subject}"),
        },
        Action::SetShadow => format!("{subject} became the shadow"),
        Action::DeleteShadow => format!("{subject} stopped being the shadow"),
        Action::Upload if event.model.is_empty() => format!("The dataset {dataset} was uploaded"),
        Action::Upload => format!("The dataset {dataset} was made from the logged records of {subject}"),
        Action::DeleteDataset => format!("The dataset {dataset} was deleted"),
        Action::DeleteEvaluation => format!("A back-test of {subject} was deleted"),
        Action::Export => format!("{subject} was exported as {}", details.format.as_deref().unwrap_or_default()),
        Action::LookUp => format!("A customer's decisions were looked up in {subject}"),
    }
}

fn revision(subject: &str, event: &Event) -> String {
    let Some(parent) = event.details.from else { return format!("{subject} was made by a revision") };
    let mut text = format!("{subject} was made by a revision of {}@{parent}", event.model);
    for (position, (field, change)) in event.details.changes.iter().enumerate() {
        text += if position == 0 { ": " } else { "; " };
        text += &match (change.from.as_f64(), change.to.as_f64()) {
            _ if change.to.is_null() => format!("{field} removed"),
            (Some(from), Some(to)) => format!("{field} from {} to {}", rounded(from), rounded(to)),
            (None, Some(to)) => format!("{field} set to {}", rounded(to)),
            _ => format!("new {field}"),
        };
    }
    text
}

fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

fn promotion(subject: &str, event: &Event) -> String {
    match &event.details {
        Details { rollback: true, from: Some(from), .. } => {
            format!("{subject} went live again, in a rollback from {}@{from}", event.model)
        }
        Details { breaks: Some(how), .. } => format!("{subject} went live, though {how}"),
        _ => format!("{subject} went live"),
    }
}
