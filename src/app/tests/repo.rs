//! A repository in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::tree::Tree;

pub type Files = BTreeMap<String, String>;

struct Commit {
    parents: Vec<String>,
    files: Arc<Files>,
}

/// Commits have ids that rise with time.
#[derive(Default)]
pub struct History {
    commits: BTreeMap<String, Commit>,
    pub main: String,
}

impl History {
    pub fn commit(&mut self, parents: &[&str], files: Files) -> String {
        let id = format!("c{:03}", self.commits.len());
        let parents = parents.iter().map(ToString::to_string).collect();
        self.commits.insert(id.clone(), Commit { parents, files: Arc::new(files) });
        id
    }

    pub fn files(&self, commit: &str) -> Arc<Files> {
        self.commits[commit].files.clone()
    }

    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        Ok(self.commits.get(commit).context("no such commit")?.parents.clone())
    }

    pub fn tree(&self, commit: &str) -> Tree {
        let files = self.files(commit);
        let pairs: Vec<_> = files.iter().map(|(path, text)| (&path[..], &text[..])).collect();
        Tree::in_memory(&pairs)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.ancestors(one).intersection(&self.ancestors(other)).last().map(ToString::to_string)
    }

    pub fn first_parent_history(&self, since: &str, head: &str) -> Vec<String> {
        let held = self.ancestors(since);
        let line = std::iter::successors(Some(head), |id| {
            self.commits[*id].parents.first().map(|it| &it[..])
        });
        let mut line: Vec<_> =
            line.take_while(|id| !held.contains(id)).map(str::to_owned).collect();
        line.reverse();
        line
    }

    fn ancestors<'a>(&'a self, commit: &'a str) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![commit]);
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.commits[id].parents.iter().map(String::as_str));
            }
        }
        found
    }
}
