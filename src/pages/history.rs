//! The server's history, for an admin.

use askama::Template;

use super::{Reply, Visit, show};
use crate::base::Result;
use crate::report::history::history_table;
use crate::report::table::Table;
use crate::store::Page;

const EVENTS_ON_A_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "history.html", config = "src/report/askama.toml")]
struct History<'a> {
    visit: &'a Visit,
    events: Table,
    /// The last event shown, if there are older ones.
    more: Option<i64>,
}

pub async fn page(visit: &Visit, after: Option<String>) -> Result<Reply> {
    let page = Page { after, limit: EVENTS_ON_A_PAGE as i64 + 1 };
    let newest_first = true;
    let mut events = visit.service.server_history(visit.caller, &page, newest_first).await?;
    let more = events.get(EVENTS_ON_A_PAGE).map(|_| events[EVENTS_ON_A_PAGE - 1].revision);
    events.truncate(EVENTS_ON_A_PAGE);
    show(&History { visit, events: history_table(&events), more })
}
