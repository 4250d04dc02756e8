//! The `logitd` command: the server, and the client commands that talk to one.

mod address;
mod client;
mod demo;
mod logging;
mod machine;
mod serve;
mod signals;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Credit default probabilities by logistic regression.
#[derive(Parser)]
#[command(name = "logitd", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service.
    Serve(serve::Serve),
    #[command(flatten)]
    Client(client::Command),
    /// Print the OpenAPI document.
    Openapi,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(options) => serve::run(options).map(|()| ExitCode::SUCCESS),
        Command::Client(command) => client::run(command),
        Command::Openapi => crate::http::document().and_then(|text| client::print(&text)).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        let lines: Vec<_> = error.detail.lines().map(client::printable).collect();
        _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
        ExitCode::FAILURE
    })
}
