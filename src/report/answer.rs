//! What the comment says in answer to a `/tfripple` command.

use super::markdown;
pub use super::markdown::text as sentence;
use crate::diagnostic::some_of;
use crate::model::UnitId;
use crate::text::short;
use crate::wire::locks::Waiter;
use crate::wire::status::UnitStatus;

/// The plan and the outcomes share the rest of the comment.
pub const MAX_BYTES: usize = 4_000;

/// `text` is Markdown, and `line` is the commenter's own.
pub fn to(login: &str, line: &str, text: &str) -> String {
    let line = markdown::code(&markdown::clip(line, 120));
    format!("**{line}** from {}\n\n{text}", markdown::text(login))
}

pub fn refusal(reasons: &[String]) -> String {
    let items = reasons.iter().map(|reason| format!("\n- {}", markdown::text(reason)));
    format!("⛔ Refused:{}", items.collect::<String>())
}

pub fn failure(error: &str) -> String {
    format!("❌ It failed:\n\n{}", markdown::fence(&markdown::clip(error, 1_000), "text", ""))
}

pub fn help(before_merge: bool) -> String {
    let when = if before_merge {
        "Before the merge it needs a finished plan, an approval of that commit, and the required checks."
    } else {
        "It works once the pull request is merged."
    };
    format!(
        "| Command | What it does |\n|---|---|\n\
         | `/tfripple plan` | Runs this pull request's plan again. |\n\
         | `/tfripple apply [STAGE] [--unit ID]` | Applies the stages in order, and an explicit stage only when it is named. {when} |\n\
         | `/tfripple approve DIGEST...` | Applies the held plans that have these digests. |\n\
         | `/tfripple unlock` | Frees this pull request's units, and plans their way back. |\n\
         | `/tfripple status` | Shows what is outstanding, and what is locked. |\n\
         | `/tfripple help` | Shows this. |"
    )
}

pub fn applying(what: &str, commit: &str, stages: &[String], run_url: Option<&str>) -> String {
    let stages = some_of(stages.iter().map(|stage| format!("`{stage}`")));
    let text = markdown::text(&format!("Applying {what} at {} in {stages}.", short(commit)));
    let link = run_url.map(|url| format!(" [Follow the run]({url})."));
    format!("⏳ {text}{}", link.unwrap_or_default())
}

pub fn nothing_in_reach(next_stage: &str) -> String {
    with_next("That has nothing to apply.", &format!("`/tfripple apply {next_stage}`"))
}

/// How far a pull request has come before its merge.
pub struct BeforeMerge<'a> {
    pub commit: &'a str,
    /// Nothing has been pushed since.
    pub is_head: bool,
    pub left: Vec<&'a UnitId>,
    pub excluded: Vec<&'a UnitId>,
    pub next_stage: Option<&'a str>,
    /// The digests of the held plans.
    pub held: Vec<&'a String>,
    pub locked: Vec<&'a UnitId>,
}

pub fn finished_before_merge(progress: &BeforeMerge) -> String {
    let BeforeMerge { commit, is_head, left, excluded, next_stage, held, locked } = progress;
    let commit = short(commit);
    let mut text = match &left[..] {
        [] if excluded.is_empty() => format!("Everything is applied at {commit}."),
        [] => format!("Nothing more can be applied at {commit}."),
        left => format!("Still to apply at {commit}: {}.", codes(left)),
    };
    if !excluded.is_empty() {
        text +=
            &format!(" Left for after the merge by Terragrunt's `exclude`: {}.", codes(excluded));
    }
    if !locked.is_empty() {
        text += &format!(" Locked until the merge: {}.", codes(locked));
    }
    let next = if !is_head {
        "read the plan of the newer commit, have it approved, and comment `/tfripple apply`."
            .to_owned()
    } else if left.is_empty() {
        "merge it.".to_owned()
    } else if held.is_empty() {
        format!("`/tfripple apply{}`", next_stage.map(|it| format!(" {it}")).unwrap_or_default())
    } else {
        let digests: Vec<_> = held.iter().map(|digest| digest.as_str()).collect();
        format!("read the held plans below, and then `/tfripple approve {}`", digests.join(" "))
    };
    with_next(&text, &next)
}

/// `left` are the units that have yet to apply the pull request, or to take it back.
pub fn finished_on_branch(left: &[&UnitStatus]) -> String {
    let Some(command) = left.iter().find_map(|unit| unit.command.as_ref()) else {
        return "The run has ended, and nothing of this pull request is outstanding.".to_owned();
    };
    let units = some_of(left.iter().map(|unit| format!("`{}` ({})", unit.id, unit.state.name())));
    with_next(&format!("The run has ended. Outstanding: {units}."), &format!("`{command}`"))
}

/// `left` are the units whose states still hold what the pull request applied.
pub fn abandoned(left: &[&UnitId]) -> String {
    if left.is_empty() {
        return sentence("Its locks are free, and what it applied is taken back.");
    }
    let text = format!(
        "Its locks are free. What it applied to {} is not merged, and is still to be taken back.",
        codes(left)
    );
    let next = "approve those plans, which each stage posts below. An explicit stage plans its own \
                when it is started; `/tfripple status` gives the command.";
    format!("↩️ {}", with_next(&text, next))
}

pub fn freed(waiter: &Waiter, is_planned: bool) -> String {
    let is_login = waiter.login.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let mention = if is_login { format!("@{} ", waiter.login) } else { String::new() };
    let plan = if is_planned { "It is being planned again." } else { "Comment `/tfripple plan`." };
    let text = format!("The locks that this pull request waited for are free. {plan}");
    let next = "if the holder was merged, update this branch. Read the new plan, and comment `/tfripple apply`.";
    format!("🔓 {mention}{}", with_next(&text, next))
}

fn with_next(text: &str, next: &str) -> String {
    format!("{}\n\n**Next:** {}", markdown::text(text), markdown::text(next))
}

fn codes(ids: &[&UnitId]) -> String {
    some_of(ids.iter().map(|id| format!("`{id}`")))
}
