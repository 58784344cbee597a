//! Markdown or JSON from results, or from plans that the user made.

mod plan_files;
mod post;
mod request;
mod stored;
mod style;

use anyhow::{Context as _, Result};

use post::Poster;
pub use request::{PlanFile, PlanSource, ReportRequest};
pub use style::Style;

use super::context::Context;
use super::locks;
use crate::report::{self, Facts, Kind, Run, Templates, comment};
use crate::rollout::Invocation;
use crate::wire::manifest::Manifest;
use crate::wire::result::{Phase, UnitResult};

/// Prints the report, and posts it if asked. Returns whether nothing in it failed.
pub fn run(cx: Context, request: &ReportRequest, style: &Style) -> Result<bool> {
    let given_plans = !request.plans.is_empty();
    let loaded = if given_plans {
        plan_files::load(cx, request, &style.settings)?
    } else {
        stored::load(cx, request)?
    };
    let invocation = cx.run.invocation(Vec::new());
    let mut run = run_of(cx, &loaded.manifest, &loaded.results, &invocation);
    run.given_plans = given_plans;
    run.not_given = &loaded.not_given;
    if request.drift {
        run.kind = Kind::Drift;
    }
    let facts = report::gather(run);
    summarise(cx, &facts, &style.templates)?;
    let poster = Poster { cx, style };
    cx.ci.data(&if request.as_json {
        // A runner obeys `##[` anywhere in a line, and only a string can hold it.
        serde_json::to_string_pretty(&facts)?.replace("##[", "##\\u005b") + "\n"
    } else {
        poster.render(&facts, request.max_bytes.unwrap_or(comment::PLAN_BYTES))?
    })?;
    if request.post {
        poster.post(run, &facts, request.pull)?;
        if run.kind == Kind::Plan && loaded.manifest.before_merge {
            locks::check_after_plan(cx, &loaded.manifest.origin, facts.is_quiet())?;
        }
    }
    if facts.verdict.failed {
        cx.ci.message(&format!("error: {}", facts.failure()));
    }
    Ok(!facts.verdict.failed)
}

/// The comment for a plan, or the outcome of an apply, in the built-in templates.
pub fn markdown(cx: Context, manifest: &Manifest, results: &[UnitResult]) -> Result<String> {
    let invocation = cx.run.invocation(Vec::new());
    let facts = report::gather(run_of(cx, manifest, results, &invocation));
    Ok(report::render(&facts, &Templates::new(Vec::new())?, comment::PLAN_BYTES, false)?)
}

/// Puts an apply's outcome in the step summary.
pub fn summarise_outcome(
    cx: Context,
    style: &Style,
    manifest: &Manifest,
    results: &[UnitResult],
) -> Result<()> {
    let invocation = cx.run.invocation(Vec::new());
    summarise(cx, &report::gather(run_of(cx, manifest, results, &invocation)), &style.templates)
}

/// Puts an apply's outcome in the comment of `pull`.
pub fn post_outcome(
    cx: Context,
    style: &Style,
    pull: u64,
    manifest: &Manifest,
    results: &[UnitResult],
) -> Result<()> {
    let invocation = cx.run.invocation(Vec::new());
    let run = run_of(cx, manifest, results, &invocation);
    Poster { cx, style }.post(run, &report::gather(run), Some(pull))
}

/// Puts the answer to a command at the top of the comment of `pull`.
pub fn post_answer(cx: Context, style: &Style, pull: u64, text: &str) -> Result<()> {
    Poster { cx, style }.answer(pull, text).context("cannot post the answer")
}

fn run_of<'a>(
    cx: Context<'a>,
    manifest: &'a Manifest,
    results: &'a [UnitResult],
    invocation: &'a Invocation,
) -> Run<'a> {
    let kind = match manifest.phase {
        Phase::Plan => Kind::Plan,
        Phase::Apply => Kind::Apply,
    };
    let url = cx.run.url.as_deref();
    Run { kind, manifest, results, url, invocation, given_plans: false, not_given: &[] }
}

/// Writes the fuller report to the step summary, if there is one.
fn summarise(cx: Context, facts: &Facts, templates: &Templates) -> Result<()> {
    /// For what other commands of the step write there.
    const SPARE_BYTES: usize = 100_000;
    let Some(room) = cx.ci.summary_room() else { return Ok(()) };
    let text = report::render(facts, templates, room - SPARE_BYTES, false)?;
    cx.ci.append_summary(&text).context("cannot write the step summary")
}
