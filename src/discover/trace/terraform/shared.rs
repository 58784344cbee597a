//! A module that is called with no arguments, as one of settings is, has one trace for all the
//! variants of a root.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Frame, Root};
use crate::discover::trace::term::Term;
use crate::discover::trace::tracer::{Trace, Tracer};

pub struct SharedCall {
    pub outputs: Term,
    pub trace: Trace,
}

impl Frame<'_> {
    /// `None` unless the root calls a local module by `name`, with nothing but its source.
    pub(super) fn shared(&self, name: &str) -> Option<Arc<SharedCall>> {
        let body = &self.code.module.calls.get(name)?.item.body;
        let is_bare = self.is_root() && body.attributes.len() == 1 && body.blocks.is_empty();
        let child = self.child(name).filter(|_| is_bare)?;
        let (root, outer) = (self.root, self.root.tracer);
        let setting = (&child.dir, name, root.dir, root.overlay, root.workspace, root.is_tofu);
        let setting = Term::text(&format!("{setting:?}"));
        let key =
            Term::opaque("call", [&setting, &outer.any_read].into_iter().chain(&outer.any_packed));
        if let Some(known) = root.calls.get(&key.digest()) {
            return Some(known);
        }
        let tracer = Tracer {
            any_read: outer.any_read.clone(),
            any_packed: outer.any_packed.clone(),
            trace: RefCell::default(),
            is_guarded: Cell::new(false),
            ..*outer
        };
        let outputs = {
            let root = Root { tracer: &tracer, generated: None, ..*root };
            let (dir, code) = (child.dir.clone(), child.code.clone());
            let frame = Frame::new(&root, dir, code, None, child.prefix.clone());
            frame.visit();
            frame.outputs()
        };
        let call = Arc::new(SharedCall { outputs, trace: tracer.trace.into_inner() });
        let is_whole = !outer.probe.budget.is_exhausted();
        Some(if is_whole { root.calls.insert(&key.digest(), call) } else { call })
    }

    pub(super) fn outputs(&self) -> Term {
        let names = self.code.module.outputs.keys();
        let outputs = names.map(|name| (name.as_str().into(), self.output(name)));
        Term::object(outputs.collect::<BTreeMap<_, _>>())
    }
}
