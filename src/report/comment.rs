//! The stored form of a pull request's comment: hidden markers between pieces of Markdown.
//!
//! ```text
//! <!-- tfripple:v1 key=default -->
//! <!-- tfripple:answer -->
//! <!-- tfripple:outcome stage=prod state=pending -->
//! <!-- tfripple:plan head=SHA commit=SHA run=7 -->
//! ```

pub const MAX_BYTES: usize = 65_536;
/// The plan leaves the rest for the outcome.
pub const PLAN_BYTES: usize = MAX_BYTES - 9_000;

const OPEN: &str = "<!-- tfripple:";
const CLOSE: &str = " -->";
const FOLD: (&str, &str) = ("<details><summary>An earlier apply</summary>\n\n", "\n\n</details>");
const RULE: &str = "\n\n---";

/// What the comment of `key` begins with.
pub fn marker(key: &str) -> String {
    format!("{OPEN}v1 key={}{CLOSE}", word(key))
}

/// What the drift issue of `key` begins with.
pub fn drift_marker(key: &str) -> String {
    format!("{OPEN}v1 drift={}{CLOSE}", word(key))
}

/// Spells any text such that it cannot end a marker or a field.
fn word(text: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &crate::text::URL_RESERVED.add(b'~').remove(b'/');
    percent_encoding::utf8_percent_encode(text, ESCAPED).to_string().replace("--", "-%2D")
}

/// Which run wrote a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// The tip of the pull request's branch.
    pub head: Option<String>,
    /// The commit that was planned.
    pub commit: Option<String>,
    pub run: Option<u64>,
}

impl Stamp {
    /// Whether the plan of this stamp must stay, though a run with the stamp `other` has finished
    /// since. `tip` is the branch's tip now, if it is known.
    pub fn is_newer_than(&self, other: &Self, tip: Option<&str>) -> bool {
        let is_tip = |stamp: &Self| tip.is_some() && stamp.head.as_deref() == tip;
        match (is_tip(self), is_tip(other)) {
            (true, false) => other.head.is_some(),
            (false, true) => false,
            _ => {
                (&self.head, &self.commit) != (&other.head, &other.commit)
                    && self.run.zip(other.run).is_some_and(|(ours, theirs)| ours > theirs)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// Nothing of the stage has been tried.
    Pending,
    Latest,
    Earlier,
}

#[derive(Debug)]
struct Outcome {
    stage: String,
    state: State,
    text: String,
}

#[derive(Debug, Default)]
pub struct Comment {
    /// To the latest `/tfripple` command.
    answer: String,
    outcomes: Vec<Outcome>,
    pub stamp: Stamp,
    pub plan: String,
}

impl Comment {
    pub fn parse(body: &str) -> Self {
        let mut comment = Self::default();
        let body = body.replace("\r\n", "\n");
        for piece in body.split(&format!("\n{OPEN}")).skip(1) {
            let Some((marker, text)) = piece.split_once(CLOSE) else { continue };
            let field = |name: &str| {
                marker.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
            };
            let text = text.trim();
            if marker.starts_with("plan") {
                comment.plan = text.to_owned();
                comment.stamp = Stamp {
                    head: field("head").map(str::to_owned),
                    commit: field("commit").map(str::to_owned),
                    run: field("run").and_then(|run| run.parse().ok()),
                };
            } else if marker == "answer" {
                comment.answer = text.strip_suffix(RULE).unwrap_or(text).to_owned();
            } else if let Some(stage) = field("stage") {
                let text = text.strip_suffix(RULE).unwrap_or(text);
                let unfolded = text.strip_prefix(FOLD.0).and_then(|text| text.strip_suffix(FOLD.1));
                let state = match field("state") {
                    Some("pending") => State::Pending,
                    Some("earlier") => State::Earlier,
                    _ => State::Latest,
                };
                let text = unfolded.unwrap_or(text).to_owned();
                comment.outcomes.push(Outcome { stage: stage.to_owned(), state, text });
            }
        }
        comment
    }

    /// Whole lines of `text`, as many as an answer has room for.
    pub fn set_answer(&mut self, text: &str) {
        let mut bytes = 0;
        let fits = |line: &&str| {
            bytes += line.len() + 1;
            bytes <= super::answer::MAX_BYTES
        };
        self.answer = text.trim().lines().take_while(fits).collect::<Vec<_>>().join("\n");
    }

    /// An answer is about the commit that it was given for.
    pub fn set_stamp(&mut self, stamp: Stamp) {
        if self.stamp.head.is_some() && self.stamp.head != stamp.head {
            self.answer.clear();
        }
        self.stamp = stamp;
    }

    /// The bytes that the outcome of `stage` may take. Each of `stages` that is still to be applied
    /// gets as many.
    pub fn room_for(&self, stage: &str, stages: &[&str]) -> usize {
        const MARKERS: usize = 600;
        const PER_OUTCOME: usize = 150;
        let stage = word(stage);
        let kept = self.outcomes.iter().filter(|o| o.state != State::Earlier && o.stage != stage);
        let used: usize = kept.map(|outcome| outcome.text.len() + PER_OUTCOME).sum();
        let free = MAX_BYTES.saturating_sub(self.plan.len() + self.answer.len() + MARKERS + used);
        let is_done = |name: &String| {
            self.outcomes.iter().any(|o| o.state == State::Latest && o.stage == *name)
        };
        let others =
            stages.iter().map(|name| word(name)).filter(|name| *name != stage && !is_done(name));
        (free / (others.count() + 1)).saturating_sub(PER_OUTCOME)
    }

    /// What an earlier run did to the stage is folded away, and not forgotten. That a stage is
    /// pending never hides what has been done to it.
    pub fn add_outcome(&mut self, stage: &str, is_pending: bool, text: &str) {
        let state = if is_pending { State::Pending } else { State::Latest };
        let new = Outcome { stage: word(stage), state, text: text.trim().to_owned() };
        let same = |old: &&mut Outcome| old.stage == new.stage && old.state != State::Earlier;
        match self.outcomes.iter_mut().find(same) {
            None => self.outcomes.push(new),
            Some(old) if old.state == State::Pending => *old = new,
            Some(old) if is_pending || old.text == new.text => {}
            Some(old) => {
                let old = std::mem::replace(old, new);
                self.outcomes.push(Outcome { state: State::Earlier, ..old });
            }
        }
    }

    /// Drops outcomes until it fits, the earlier attempts first. The plan always stays.
    pub fn body(mut self, key: &str) -> String {
        self.outcomes.sort_by_key(|outcome| outcome.state == State::Earlier);
        loop {
            let body = self.spelt(key);
            if body.len() <= MAX_BYTES || self.outcomes.is_empty() {
                return body;
            }
            let earlier = self.outcomes.iter().position(|outcome| outcome.state == State::Earlier);
            self.outcomes.remove(earlier.unwrap_or(0));
        }
    }

    fn spelt(&self, key: &str) -> String {
        let mut body = marker(key);
        if !self.answer.is_empty() {
            body += &format!("\n{OPEN}answer{CLOSE}\n\n{}{RULE}\n", self.answer);
        }
        for (index, Outcome { stage, state, text }) in self.outcomes.iter().enumerate() {
            let (state, (open, close)) = match state {
                State::Pending => ("pending", ("", "")),
                State::Latest => ("latest", ("", "")),
                State::Earlier => ("earlier", FOLD),
            };
            let is_last = index + 1 == self.outcomes.len() && !self.plan.is_empty();
            let rule = if is_last { RULE } else { "" };
            body += &format!(
                "\n{OPEN}outcome stage={stage} state={state}{CLOSE}\n\n{open}{text}{close}{rule}\n"
            );
        }
        let Stamp { head, commit, run } = &self.stamp;
        let fields = [("head", head), ("commit", commit), ("run", &run.map(|run| run.to_string()))];
        let fields = fields
            .iter()
            .filter_map(|(name, value)| Some(format!(" {name}={}", word(value.as_ref()?))));
        body + &format!(
            "\n{OPEN}plan{}{CLOSE}\n\n{}\n",
            fields.collect::<String>(),
            self.plan.trim()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(head: &str, run: u64) -> Stamp {
        Stamp { head: Some(head.into()), commit: Some(format!("merge-{head}")), run: Some(run) }
    }

    #[test]
    fn the_branch_tip_decides_before_the_run_number() {
        assert!(stamp("b", 1).is_newer_than(&stamp("a", 2), Some("b")));
        assert!(!stamp("b", 2).is_newer_than(&stamp("a", 1), Some("a")));
        assert!(stamp("b", 2).is_newer_than(&stamp("a", 1), Some("c")));
        assert!(stamp("b", 2).is_newer_than(&stamp("a", 1), None));
        assert!(!stamp("a", 2).is_newer_than(&stamp("a", 1), Some("a")));
    }

    #[test]
    fn a_stored_comment_opens_and_is_written_back_unchanged() {
        let stored = include_str!("../../tests/fixtures/report/comment-v1.md");
        let comment = Comment::parse(stored);
        assert_eq!((&comment.stamp, comment.plan.as_str()), (&stamp("a", 7), "The plan."));
        assert_eq!(comment.body("default"), stored);
    }

    #[test]
    fn earlier_attempts_give_way_when_the_comment_is_full() {
        let mut comment = Comment { plan: "p".repeat(PLAN_BYTES), ..Comment::default() };
        for attempt in ["1", "2", "3"] {
            let text = attempt.repeat(comment.room_for("dev", &["dev", "prod"]));
            comment.add_outcome("dev", false, &text);
        }
        let body = comment.body("default");
        assert!(body.len() <= MAX_BYTES && body.contains(&"p".repeat(PLAN_BYTES)));
        assert!(body.contains("333") && !body.contains("111"));
    }

    #[test]
    fn a_long_outcome_leaves_room_for_the_later_stages() {
        let mut comment = Comment { plan: "p".repeat(PLAN_BYTES), ..Comment::default() };
        let stages = ["dev", "test", "prod"];
        for stage in stages {
            let room = comment.room_for(stage, &stages);
            assert!(room > 2500, "{stage} has {room} bytes");
            comment.add_outcome(stage, false, &"x".repeat(room));
        }
        assert_eq!(comment.body("default").matches("state=latest").count(), 3);
    }

    #[test]
    fn a_key_cannot_end_its_marker() {
        assert_eq!(marker("a --> b"), "<!-- tfripple:v1 key=a%20-%2D%3E%20b -->");
    }
}
