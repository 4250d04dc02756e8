//! Turns a model's decision log on and off, and finds and erases a key's decisions.

use super::{Caller, Service};
use crate::base::{Result, fail, limits};
use crate::cell::{Cell, trim};
use crate::registry::check_name;
use crate::scoring::read_key;
use crate::store::{Action, Details, Erased, FoundDecisions, LogSetting, Page};

const MOST_DAYS: u32 = 36_500;
const MOST_ERASED_KEYS: usize = 10_000;

impl Service {
    /// Returns the setting as it was stored.
    pub async fn set_log(&self, caller: &Caller, name: &str, setting: LogSetting) -> Result<LogSetting> {
        check_name(name)?;
        let key = trim(&setting.key);
        if key.is_empty() || key.len() > limits::NAME_BYTES {
            fail!(InvalidOptions, "key must be the name of a field, of 1 to {} bytes", limits::NAME_BYTES);
        }
        if !(1..=MOST_DAYS).contains(&setting.days) {
            fail!(InvalidOptions, "days must be from 1 to {MOST_DAYS}");
        }
        let setting = LogSetting { key: key.to_owned(), days: setting.days };
        self.store.set_log(name, &setting, caller.actor().into()).await?;
        self.follow_change().await;
        Ok(setting)
    }

    /// Fails with `not_found` while the log is off.
    pub async fn log_setting(&self, name: &str) -> Result<LogSetting> {
        check_name(name)?;
        let snapshot = self.registry.current().await?;
        snapshot.entry(name)?;
        match snapshot.logs.get(name) {
            Some(setting) => Ok(LogSetting::clone(setting)),
            None => fail!(NotFound, "the decision log of {name} is off; turn it on with PUT /v1/models/{name}/log"),
        }
    }

    /// Stops the logging, and returns the setting that it had. Doing so again changes nothing.
    pub async fn delete_log(&self, caller: &Caller, name: &str) -> Result<LogSetting> {
        check_name(name)?;
        let setting = self.store.require_log(name).await?;
        if self.registry.current().await?.logs.contains_key(name) {
            self.store.delete_log(name, caller.actor().into()).await?;
            self.follow_change().await;
        }
        Ok(setting)
    }

    pub async fn decisions(&self, caller: &Caller, name: &str, key: &str, page: &Page) -> Result<FoundDecisions> {
        check_name(name)?;
        let found = self.store.decisions(name, &checked_key(key)?, page).await?;
        self.record_reading(caller, Action::LookUp, name, None, Details::default()).await?;
        Ok(found)
    }

    pub async fn erase_decisions(&self, caller: &Caller, name: &str, keys: &[String]) -> Result<Erased> {
        check_name(name)?;
        if !(1..=MOST_ERASED_KEYS).contains(&keys.len()) {
            fail!(InvalidOptions, "keys must list from 1 to {MOST_ERASED_KEYS} keys");
        }
        let keys: Vec<_> = keys.iter().map(|key| checked_key(key)).collect::<Result<_>>()?;
        self.store.erase_decisions(name, &keys, caller.actor().into()).await
    }
}

fn checked_key(key: &str) -> Result<String> {
    match read_key(Cell::Text(key)) {
        Ok(key) => Ok(key.into_owned()),
        Err(_) => fail!(MalformedRequest, "a key is text of 1 to 256 bytes"),
    }
}
