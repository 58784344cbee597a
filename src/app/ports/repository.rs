use anyhow::Result;

use crate::model::RepoPath;
use crate::tree::Tree;

/// A clone. Commits are named by their full ids, and any that the clone lacks is fetched.
pub trait Repository: Sync {
    /// The commit that is checked out; `None` before the first commit.
    fn head(&self) -> Result<Option<String>>;

    /// The commit that `revision` names.
    fn resolve(&self, revision: &str) -> Result<String>;

    /// The tip of the default branch.
    fn default_branch(&self) -> Result<String>;

    fn default_branch_name(&self) -> Result<Option<String>>;

    /// Where the branch is now: on the remote, if the clone has one.
    fn branch_tip(&self, name: &str) -> Result<String>;

    /// Fails if `commit` cannot be had.
    fn ensure_commit(&self, commit: &str) -> Result<()>;

    fn parents(&self, commit: &str) -> Result<Vec<String>>;

    /// The newest commit that both descend from; `None` when their histories are unrelated.
    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>>;

    /// The commits on the first-parent line of `head` that `since` does not hold, oldest first.
    fn first_parent_history(&self, since: &str, head: &str) -> Result<Vec<String>>;

    /// Whether git's own merge of `one` and `other` gives the files of `commit`. `false` also when
    /// git cannot tell.
    fn is_clean_merge(&self, commit: &str, one: &str, other: &str) -> bool;

    fn tree(&self, commit: &str) -> Result<Tree>;

    /// The files on disk, and whether they differ from the commit `head`. A bare clone has none.
    fn work_tree(&self, head: Option<&str>) -> Result<Option<(Tree, bool)>>;

    /// The name and text of each Markdown file that is in `dir` on disk, ignored or not.
    fn templates(&self, dir: &RepoPath) -> Result<Vec<(String, String)>>;

    /// Whether `ancestor` is `commit` or leads to it.
    fn is_ancestor(&self, ancestor: &str, commit: &str) -> Result<bool> {
        Ok(self.merge_base(ancestor, commit)?.is_some_and(|base| base == ancestor))
    }
}
