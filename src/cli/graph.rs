use super::{output, world};
use crate::app::detect::Snapshot;
use crate::ci;
use crate::diagnostic::Severity;
use crate::graph::{self, Graph};
use crate::{schedule, wire};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Read this commit from git [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// How to print the graph
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For Graphviz
    Dot,
    Mermaid,
}

/// A faulty graph is printed too, and is no failure: looking at it is how one mends it.
pub fn run(args: Args) -> anyhow::Result<bool> {
    let head = Snapshot::read(&world::open_repo()?, args.head.as_deref())?;
    let units = &head.discovery.units;
    let faults = schedule::faults(&head.discovery, &head.config);
    let diagnostics = head.worth_showing([&head.discovery.diagnostics[..], &faults].concat());
    let draw = |render: fn(&Graph) -> String| {
        let grave = diagnostics.partition_point(|diagnostic| diagnostic.severity != Severity::Note);
        ci::current().diagnostics(&diagnostics[..grave]);
        render(&Graph::new(units))
    };
    match args.format {
        Format::Text => ci::current().print(&draw(graph::text))?,
        Format::Json => output::json(&wire::detection::Graph::new(units, &diagnostics))?,
        Format::Dot => ci::current().data(&draw(graph::dot))?,
        Format::Mermaid => ci::current().data(&draw(graph::mermaid))?,
    }
    // The process is about to end, which frees it all at once.
    std::mem::forget(head);
    Ok(true)
}
