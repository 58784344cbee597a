use std::sync::Arc;

use super::cache::Cache;
use super::patterns::CompiledGlobs;
use crate::config::Config;
use crate::discover::layout::Layout;
use crate::discover::terraform::{CodeFile, Module};
use crate::discover::terragrunt::SharedConfig;
use crate::discover::versions::Pins;
use crate::hcl::syntax::Expr;
use crate::hcl::{Document, JsonKind, Outcome};
use crate::model::{Engine, RepoPath};
use crate::tree::{ContentId, Tree};

/// What depends on contents alone, and so serves the base and the head.
#[derive(Default)]
pub struct Library {
    pub documents: Cache<(ContentId, Option<JsonKind>), Arc<Document>>,
    pub code: Cache<(ContentId, Option<JsonKind>), Arc<CodeFile>>,
    pub generated_code: Cache<Arc<str>, Arc<CodeFile>>,
    pub texts: Cache<ContentId, Option<Arc<str>>>,
    pub templates: Cache<Arc<str>, Option<Arc<Expr>>>,
    /// By decoding function and text.
    pub decoded: Cache<(&'static str, Arc<str>), Outcome>,
    pub lock_engines: Cache<ContentId, Option<Engine>>,
    pub globs: CompiledGlobs,
}

/// One tree, and what has been worked out about it so far.
pub struct TreeContext<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub library: &'a Library,
    pub layout: Layout,
    pub modules: Cache<RepoPath, Arc<Module>>,
    pub shared_configs: Cache<RepoPath, Arc<SharedConfig>>,
    pub pins: Cache<RepoPath, Pins>,
}

impl<'a> TreeContext<'a> {
    pub fn new(tree: &'a Tree, config: &'a Config, library: &'a Library) -> Self {
        Self {
            tree,
            config,
            library,
            layout: Layout::of(tree),
            modules: Cache::default(),
            shared_configs: Cache::default(),
            pins: Cache::default(),
        }
    }

    /// Drops the parsed files of a unit's directory that nothing else is likely to need.
    pub fn forget(&self, dir: &RepoPath) {
        self.modules.remove(dir);
        let files = self.tree.files_in(dir).iter();
        let contents = files.filter_map(|path| Some(self.tree.entry(path)?.content));
        for content in contents.filter(|content| !self.layout.repeated.contains(content)) {
            self.library.code.remove(&(content, None));
            self.library.documents.remove(&(content, None));
        }
    }
}
