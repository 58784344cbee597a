//! [`Repo`] as the use cases see it.

use anyhow::Result;

use super::Repo;
use crate::app::ports::Repository;
use crate::model::RepoPath;
use crate::system::files;
use crate::tree::Tree;

impl Repository for Repo {
    fn head(&self) -> Result<Option<String>> {
        self.lookup("HEAD")
    }

    fn resolve(&self, revision: &str) -> Result<String> {
        Repo::resolve(self, revision)
    }

    fn default_branch(&self) -> Result<String> {
        Repo::default_branch(self)
    }

    fn default_branch_name(&self) -> Result<Option<String>> {
        Repo::default_branch_name(self)
    }

    fn branch_tip(&self, name: &str) -> Result<String> {
        Repo::branch_tip(self, name)
    }

    fn ensure_commit(&self, commit: &str) -> Result<()> {
        Repo::ensure_commit(self, commit)
    }

    fn parents(&self, commit: &str) -> Result<Vec<String>> {
        Repo::parents(self, commit)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        Repo::merge_base(self, one, other)
    }

    fn first_parent_history(&self, since: &str, head: &str) -> Result<Vec<String>> {
        Repo::first_parent_history(self, since, head)
    }

    fn tree(&self, commit: &str) -> Result<Tree> {
        Repo::tree(self, commit)
    }

    fn work_tree(&self, head: Option<&str>) -> Result<Option<(Tree, bool)>> {
        if self.is_bare() { Ok(None) } else { Repo::work_tree(self, head).map(Some) }
    }

    fn templates(&self, dir: &RepoPath) -> Result<Vec<(String, String)>> {
        let root = self.root();
        files::read_templates(&dir.on_disk(&root), Some(&fs_err::canonicalize(&root)?))
    }
}
