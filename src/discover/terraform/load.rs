use std::sync::Arc;

use super::file::{CodeFile, ModuleFile};
use super::module::Module;
use crate::discover::layout::is_code;
use crate::discover::reading::Probe;
use crate::hcl::{Budget, JsonKind};
use crate::model::RepoPath;

/// The module in the directory at a real path. Its log is for the caller to replay.
pub fn load_module(probe: &Probe, dir: &RepoPath) -> Arc<Module> {
    let context = probe.context;
    context.modules.get_or_make(dir, || {
        let budget = Budget::default();
        let probe = Probe::new(context, &budget, &[]);
        let paths = context.tree.files_in(dir).iter();
        let files = paths.filter(|path| is_code(path.file_name())).filter_map(|path| {
            let real = probe.real_file(path)?;
            let json = path.as_str().ends_with(".json").then_some(JsonKind::Code);
            let summarise = || Arc::new(CodeFile::new(probe.parse(&real, json)));
            let code =
                context.library.code.get_or_make(&(probe.content_id(&real), json), summarise);
            probe.report_syntax(&real, code.error.as_ref());
            let name = path.file_name().into();
            Some(ModuleFile { name, path: real, generated_on: None, generated_text: None, code })
        });
        let module = Module::new(files.collect());
        Arc::new(Module { log: probe.finish(), ..module })
    })
}
