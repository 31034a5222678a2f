//! The `vlake` program: the gateway, its demo, and a client for everything that its API can do.
//!
//! It is a library so that a program of your own can be vlake with more connectors: see [`main`].

mod client;
mod commands;
mod demo;
mod exit;
mod flags;
mod inspect;
mod local;
mod logging;
mod output;
mod progress;
mod protocols;
mod saving;
mod serve;
mod settings;
mod shell;
mod stopping;
mod tls;
mod worker;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::client::{Client, Connection};
use crate::commands::{
    access, apply, catalog, datasets, events, imports, job, lineage, mcp, operations, outputs, policies,
    queries, relationships, search, signals, sources, sparql, sql, stores, tags, tasks, templates, users,
    views,
};

pub use crate::serve::MoreConnectors;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A virtual data lake: SQL across your databases and files, under one catalog's access rules.
#[derive(Parser)]
#[command(name = "vlake", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a query across sample sources as two users, then keep serving them
    Demo(demo::Demo),
    /// Run the gateway
    Serve(Box<flags::Serve>),
    /// Run parts of a gateway's large queries
    Worker(Box<worker::Worker>),
    /// Run a query, a script from standard input, or a shell
    Sql(Remote<sql::Sql>),
    /// Register, harvest and change sources
    Source(Resource<sources::Command>),
    /// Show how a local file would be read: its dialect, its columns and its first rows
    Inspect(inspect::Inspect),
    /// Make the lake what a file says, wholly or not at all
    Apply(Remote<apply::Apply>),
    /// Write the lake as a file for `vlake apply`
    Export(Remote<apply::Export>),
    /// Group sources in stores
    Store(Resource<stores::Command>),
    /// Find, describe and download datasets
    Dataset(Resource<datasets::Command>),
    /// Search the datasets by words, concepts and facets
    Search(Remote<search::Search>),
    /// Show the global schema: every table with its columns
    Metadata(Remote<datasets::Metadata>),
    /// Find, confirm and reject joins that no source declares
    Relationship(Resource<relationships::Command>),
    /// Print the SQL that joins two datasets
    Join(Remote<relationships::Join>),
    /// Say who may see and read what
    Policy(Resource<policies::Command>),
    /// Make tags, by which policies select datasets and columns
    Tag(Resource<tags::Command>),
    /// Name queries, which run with their readers' rights
    View(Resource<views::Command>),
    /// Store queries with typed parameters, and run them
    Template(Resource<templates::Command>),
    /// Write a query's answer to an output source
    Write(Remote<outputs::Write>),
    /// Move a table to an output source under its own name, or take that back
    Migrate(Remote<outputs::Migrate>),
    /// Run templates into tables, or jobs at a scheduler, on request or on a schedule
    Task(Resource<tasks::Command>),
    /// Run a SPARQL query or update on the catalog, or a query on a graph dataset
    Sparql(Remote<sparql::Sparql>),
    /// Import a SKOS scheme, an ontology or a DCAT catalog
    Import(Remote<imports::Import>),
    /// List the imported vocabularies and their concepts
    Vocabulary(Resource<imports::Command>),
    /// Say what the names of signals and columns mean
    Signal(Resource<signals::Command>),
    /// Run a job, and report it with its inputs and outputs
    Run(Remote<job::Job>),
    /// Send jobs' reports, and see those that were refused
    Event(Resource<events::Command>),
    /// Add past data to the catalog from a CSV manifest
    Backfill(Remote<events::Backfill>),
    /// Show the runs of jobs, or take what one made out of the catalog
    Activity(Resource<lineage::Activities>),
    /// Show what a dataset or a view was made from, and what was made from it
    Lineage(Remote<lineage::Lineage>),
    /// List the derived datasets whose inputs have changed
    Stale(Connection),
    /// Show what a user gets of a dataset, and by which rules
    Why(Remote<access::Why>),
    /// List what awaits a steward: suggested tags, new columns, possible renames
    Review(Remote<access::Reviews>),
    /// List the changes to policies, users, tags and views
    Changes(Remote<access::Changes>),
    /// Manage users and their tokens
    User(Resource<users::Command>),
    /// Show the receipts of queries, or cancel one
    Query(Resource<queries::Command>),
    /// Export the catalog as RDF
    Catalog(Remote<catalog::Export>),
    /// Check sources' reach, version and rights, and say what to fix
    Doctor(Remote<operations::Doctor>),
    /// Save a running gateway's data directory as an archive
    Backup(Remote<operations::Backup>),
    /// Make a data directory from such an archive
    Restore(operations::Restore),
    /// List the workers that have joined
    Workers(Connection),
    /// Show whether the gateway is up, and who you are to it
    Status(Connection),
    /// Print the gateway's OpenAPI document
    Openapi(Connection),
    /// Serve an assistant on standard input and output, by the Model Context Protocol
    Mcp(Connection),
    /// Print a script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct Remote<T: clap::Args> {
    #[command(flatten)]
    arguments: T,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
struct Resource<T: Subcommand> {
    #[command(subcommand)]
    command: T,
    #[command(flatten)]
    connection: Connection,
}

async fn run(command: Command, more: MoreConnectors) -> Result<()> {
    match command {
        Command::Demo(demo) => demo.run(more).await,
        Command::Serve(flags) => serve::run(flags.settle()?, more).await,
        Command::Worker(worker) => worker.run(more).await,
        Command::Doctor(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Backup(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Restore(restore) => restore.run(),
        Command::Workers(connection) => operations::workers(&Client::new(connection)?).await,
        Command::Inspect(inspect) => inspect.run().await,
        Command::Apply(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Export(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Sql(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Source(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Store(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Dataset(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Metadata(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Policy(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Tag(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::View(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Search(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Template(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Write(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Migrate(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Task(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Sparql(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Import(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Vocabulary(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Signal(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Run(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Event(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Backfill(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Activity(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Lineage(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Stale(connection) => lineage::stale(&Client::new(connection)?).await,
        Command::Why(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Review(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Changes(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Relationship(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Join(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::User(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Query(it) => it.command.run(&Client::new(it.connection)?).await,
        Command::Catalog(it) => it.arguments.run(&Client::new(it.connection)?).await,
        Command::Status(connection) => catalog::status(&Client::new(connection)?).await,
        Command::Openapi(connection) => catalog::openapi(&Client::new(connection)?).await,
        Command::Mcp(connection) => mcp::run(&Client::new(connection)?).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "vlake", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

/// Ctrl-C drops the command, which cancels its query and removes its half-written file.
async fn run_until_interrupted(command: Command, more: MoreConnectors) -> Result<()> {
    let minds_signals = matches!(&command, Command::Sql(it) if it.arguments.is_shell());
    if minds_signals
        || matches!(command, Command::Demo(_) | Command::Serve(_) | Command::Worker(_) | Command::Run(_))
    {
        return run(command, more).await;
    }
    // The command may be blocked on its input, where it cannot be dropped.
    tokio::spawn(async {
        if tokio::signal::ctrl_c().await.is_ok() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            std::process::exit(exit::INTERRUPTED.into());
        }
    });
    tokio::select! {
        outcome = run(command, more) => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err(exit::Failure::interrupted().into()),
    }
}

/// Runs the command line, with the connectors that `more` adds to the built-in ones.
pub fn main(more: MoreConnectors) -> ExitCode {
    let command = Cli::parse().command;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(vlake_lake::STACK_BYTES)
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run_until_interrupted(command, more));
        runtime.shutdown_timeout(Duration::from_secs(2));
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, such as `head`, has had enough.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|e| e.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::complain(&error);
            exit::code_of(&error).into()
        }
    }
}
