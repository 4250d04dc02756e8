//! Tells the folder of a table format from one of plain parts. Only its log says which of its rows still count.

use crate::base::{Code, Error, Result, fail, quoted};

/// Refuses a file or folder whose path shows that it belongs to a Delta, Hudi or Iceberg table.
pub fn refuse_lake_path(path: &str) -> Result<()> {
    match path.split(['/', '\\']).find_map(table_format) {
        Some(format) => Err(lake_table(format)),
        None => Ok(()),
    }
}

pub(super) fn lake_table(format: &str) -> Error {
    let detail = format!(
        "the data are files of a table in {format} format, which include deleted rows; read the table with its own engine, and write it as plain Parquet"
    );
    Error::new(Code::InvalidFile, detail)
}

/// A form field has only a file's own name, so files are known as well as folders.
fn table_format(name: &str) -> Option<&'static str> {
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let is_delta_commit = stem.len() == 20 && is_digits(stem) && (ending == "json" || ending.starts_with("checkpoint"));
    let is_iceberg_snapshot = stem.starts_with("snap-") && ending == "avro";
    if name == "_delta_log" || is_delta_commit {
        Some("Delta")
    } else if name.starts_with(".hoodie") || name == "hoodie.properties" || is_hudi_base_file(stem) {
        Some("Hudi")
    } else if name.contains(".metadata.json") || name == "version-hint.text" || is_iceberg_snapshot {
        Some("Iceberg")
    } else {
        None
    }
}

/// Hudi names a file by its group's id, the task that wrote it, and the time of its commit.
fn is_hudi_base_file(stem: &str) -> bool {
    let [group, task, time] = stem.split('_').collect::<Vec<_>>()[..] else { return false };
    let is_task = task.split('-').count() == 3 && task.split('-').all(is_digits);
    group.len() >= uuid::fmt::Hyphenated::LENGTH && is_task && is_digits(time)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Databricks marks the start and the end of each write. The parts of one that never ended stay in the folder.
pub fn refuse_uncommitted<'a>(paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let names: foldhash::HashSet<_> = paths.filter_map(|path| path.rsplit(['/', '\\']).next()).collect();
    let writes = names.iter().filter_map(|name| name.strip_prefix("_started_"));
    if let Some(write) = writes.filter(|write| !names.contains(&*format!("_committed_{write}"))).min() {
        fail!(
            InvalidFile,
            "the parts include a write that Databricks never committed, as {} shows; read the folder in Databricks, and write it to a new one",
            quoted(&format!("_started_{write}"))
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_format_is_told_by_any_of_its_names() {
        for (path, format) in [
            ("a\\b\\_delta_log\\x.crc", "Delta"),
            ("00000000000000000007.json", "Delta"),
            ("t/day=1/.hoodie_partition_metadata", "Hudi"),
            ("5f1c2a9e-7b1d-4c58-9a3e-2d6f8b0c4e11-0_0-25-31_20240131093000123.parquet", "Hudi"),
            ("t/metadata/v2.gz.metadata.json", "Iceberg"),
        ] {
            assert!(refuse_lake_path(path).unwrap_err().detail.contains(format), "{path}");
        }
        for path in ["metadata/loans.json", "20240131.json", "delta/loans_2024-01-31_2.parquet", "snap-shot.csv"] {
            assert_eq!(refuse_lake_path(path), Ok(()), "{path}");
        }
    }
}
