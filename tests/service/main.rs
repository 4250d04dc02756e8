//! Starts the real server and uses it as a client would. Expected values are closed forms or published tables.
//!
//! With LOGITD_TEST_DATABASE_URL and LOGITD_TEST_STORAGE_URL, as `tests/system/run` sets them, the same tests run on
//! PostgreSQL and S3.

mod admission;
mod agreement;
mod bin_rates;
mod callers;
mod commands;
mod credit;
mod curves;
mod decision_log;
mod defaults;
mod derived;
mod durability;
mod evidence;
mod exchange;
mod files;
mod fitting;
mod formats;
mod forms;
mod identifiers;
mod inference;
mod jobs;
mod layouts;
mod operations;
mod pages;
mod parquet_files;
mod parts;
mod policy;
mod registry;
mod releases;
mod revisions;
mod rights;
mod safe_scoring;
mod samples;
mod scorecards;
mod scoring;
mod support;
mod time;
mod values;
