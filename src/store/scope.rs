//! The models and datasets that a key may reach, by their names.

use super::database::Database;
use crate::base::{Result, fail, quoted};

/// Patterns in which `*` stands for any characters. Without one, it covers everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope(Vec<String>);

impl Scope {
    pub fn add(&mut self, pattern: &str) -> Result<()> {
        // This also lets a pattern stand in a statement as it is.
        if pattern.is_empty() || !pattern.chars().all(|c| c.is_alphanumeric() || "_.-*".contains(c)) {
            fail!(InvalidOptions, "--scope: {} is not a pattern; use letters, digits, _, ., - and *", quoted(pattern));
        }
        self.0.push(pattern.to_owned());
        Ok(())
    }

    #[inline]
    pub fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn covers(&self, name: &str) -> bool {
        self.is_everything() || self.0.iter().any(|pattern| matches(pattern, name))
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// The condition that `name`, which is an expression, is covered. A null is read as the empty name.
    pub(super) fn condition(&self, name: &str, database: &Database) -> String {
        if self.is_everything() {
            return "1 = 1".into();
        }
        let test = |pattern: &String| match database {
            // Its LIKE would ignore letter case.
            Database::Sqlite(_) => format!("COALESCE({name}, '') GLOB '{pattern}'"),
            Database::Postgres(_) => {
                format!("COALESCE({name}, '') LIKE '{}' ESCAPE '!'", pattern.replace('_', "!_").replace('*', "%"))
            }
        };
        format!("({})", self.0.iter().map(test).collect::<Vec<_>>().join(" OR "))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, later)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = later.rsplit_once('*').unwrap_or(("", later));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::database::args;

    #[tokio::test]
    async fn patterns_mean_what_sqlites_glob_does() {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::new(None, folder.path()).unwrap();
        for pattern in ["a", "a*", "*a", "a*a", "*", "a*b*a", "*ab*b", "a**", "a_"] {
            let scope = Scope(vec![pattern.into()]);
            for name in ["", "a", "A", "aa", "ab", "a_", "aba", "abb", "bab", "babab"] {
                let sql = format!("SELECT 1 WHERE {}", scope.condition("$1", &db));
                let in_sql = db.first::<()>(&sql, args![name]).await.unwrap().is_some();
                assert_eq!(scope.covers(name), in_sql, "{pattern} {name}");
            }
        }
    }
}
