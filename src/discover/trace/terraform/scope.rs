//! What names and functions mean in one file of a module.

use super::{Frame, Root};
use crate::discover::layout::is_code;
use crate::discover::reading::{Place, absolute, locate};
use crate::discover::trace::expression::Scope;
use crate::discover::trace::functions::{call_file_function, files_at};
use crate::discover::trace::term::Term;
use crate::discover::trace::tracer::Tracer;
use crate::hcl::syntax::Reference;
use crate::model::RepoPath;

pub(super) struct FileScope<'s, 'a> {
    frame: &'s Frame<'a>,
    file: &'s RepoPath,
}

impl<'a> Frame<'a> {
    pub(super) fn scope<'s>(&'s self, file: &'s RepoPath) -> FileScope<'s, 'a> {
        FileScope { frame: self, file }
    }
}

impl FileScope<'_, '_> {
    /// The term of the block at `address`. Only its provider knows whether it has the attributes
    /// that `reference` names.
    fn object(&self, address: &str, reference: &Reference) -> Term {
        let steps = reference.steps.iter().map(|step| step.as_field().unwrap_or("[]"));
        let written = [&self.frame.prefix, address].into_iter().chain(steps).collect::<Vec<_>>();
        self.tracer().doubt(Term::atom("attribute", written.join(".")));
        self.frame.block(address)
    }
}

impl Scope for FileScope<'_, '_> {
    fn tracer(&self) -> &Tracer<'_> {
        self.frame.root.tracer
    }

    fn origin(&self) -> Term {
        let root = self.frame.root;
        match &root.generated {
            Some(generated) if !is_code(self.file.file_name()) => generated.clone(),
            _ => root.tracer.content(self.file),
        }
    }

    fn lookup(&self, reference: &Reference) -> (Term, usize) {
        let (frame, root) = (self.frame, self.frame.root);
        let path = |name: &str, dir: &RepoPath| {
            Term::atom(name, dir.as_str()).approximate().with_value(absolute(dir))
        };
        let term = match (reference.root.as_str(), reference.field(0)) {
            ("local", Some(name)) => frame.local(name),
            ("var", Some(name)) => frame.variable(name),
            ("path", Some("module")) => path("module", &frame.dir),
            ("path", Some(name @ ("root" | "cwd"))) => path(name, root.dir),
            ("terraform" | "tofu", Some(name)) => match root.workspace {
                Some(workspace) if name == "workspace" => Term::text(workspace),
                _ => Term::atom("terraform", name),
            },
            ("module", Some(name)) => match frame.module(name, &reference.steps[1..]) {
                Some((term, covered)) => return (term, covered + 1),
                None => self.object(&format!("module.{name}"), reference),
            },
            // The iterator of a `dynamic "action"` block has such a name too.
            (kind @ ("data" | "ephemeral" | "action"), Some(block_type))
                if reference.field(1).is_some() =>
            {
                let name = reference.field(1).unwrap_or_default();
                return (self.object(&format!("{kind}.{block_type}.{name}"), reference), 2);
            }
            // The block's own `count`, `for_each` or `dynamic` is in its term.
            ("each" | "count" | "self", _) => return (Term::atom("own", &reference.root), 0),
            (block_type, Some(name)) => self.object(&format!("{block_type}.{name}"), reference),
            (word, None) => return (root.tracer.undeclared(word), 0),
        };
        (term, 1)
    }

    fn call(&self, name: &str, args: &[Term]) -> Option<Term> {
        let Root { tracer, dir, overlay, .. } = self.frame.root;
        if let ("abspath", [path]) = (name, args) {
            let term = Term::call(name, args).approximate();
            return Some(match path.as_str().map(|path| locate(dir, path)) {
                Some(Place::Inside(path)) => term.with_value(absolute(&path)),
                _ => term,
            });
        }
        call_file_function(tracer, name, args, &|path| {
            let mut found = files_at(tracer, path, &[dir])?;
            if let Place::Inside(path) = locate(dir, path.as_str()?)
                && dir != overlay
            {
                let copied = path.below(dir).map(|rest| overlay.child(rest));
                found.extend(copied.filter(|own| tracer.probe.context.tree.is_file(own)));
            }
            Some(found)
        })
    }
}
