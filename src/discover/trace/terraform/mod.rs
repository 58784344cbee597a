//! Traces a root module and the local modules below it.

mod scope;
mod shared;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::code::Code;
use super::expression::{as_written, trace, trace_body};
use super::grammar::{META, misfits, runs_program};
use super::term::{Digest, Term};
use super::tracer::{Memo, Program, Tracer};
use super::types::convert;
use crate::discover::reading::Cache;
use crate::discover::terraform::{Declared, load_module, local_dir, names_paths, repeat_of};
use crate::hcl::Value;
use crate::hcl::syntax::{Block, Step};
use crate::model::RepoPath;
pub use shared::SharedCall;

/// A root module, and what it is run with.
pub struct Root<'a> {
    pub tracer: &'a Tracer<'a>,
    pub modules: &'a Cache<(RepoPath, bool), Arc<Code>>,
    pub calls: &'a Cache<Digest, Arc<SharedCall>>,
    pub dir: &'a RepoPath,
    /// The directory whose files Terragrunt copies over it; else the same.
    pub overlay: &'a RepoPath,
    pub is_tofu: bool,
    pub workspace: Option<&'a str>,
    /// Stands for all that went into generated code, if there is any.
    pub generated: Option<Term>,
    /// The term of a root variable, given its block and its default.
    pub variable: &'a dyn Fn(&Block, Option<&Term>) -> Term,
}

/// One call of a module. Its instances are not told apart.
struct Frame<'a> {
    root: &'a Root<'a>,
    dir: RepoPath,
    code: Arc<Code>,
    /// `None` for the root, and for a [`SharedCall`].
    caller: Option<(Weak<Frame<'a>>, Declared<Block>)>,
    /// Such as `module.a.module.b.`.
    prefix: String,
    this: Weak<Self>,
    children: RefCell<BTreeMap<String, Option<Rc<Self>>>>,
    memo: Memo,
}

pub fn trace_root(root: &Root, code: Code) {
    Frame::new(root, root.dir.clone(), Arc::new(code), None, String::new()).visit();
}

impl<'a> Frame<'a> {
    fn new(
        root: &'a Root<'a>,
        dir: RepoPath,
        code: Arc<Code>,
        caller: Option<(Weak<Self>, Declared<Block>)>,
        prefix: String,
    ) -> Rc<Self> {
        let (children, memo) = Default::default();
        Rc::new_cyclic(|this| Self {
            root,
            dir,
            code,
            caller,
            prefix,
            this: this.clone(),
            children,
            memo,
        })
    }

    fn is_root(&self) -> bool {
        self.prefix.is_empty()
    }

    /// The calling module, and its call of this one.
    fn caller(&self) -> Option<(Rc<Self>, &Declared<Block>)> {
        let (parent, call) = self.caller.as_ref()?;
        Some((parent.upgrade()?, call))
    }

    /// Enters the effects of this module and those below it, and traces every value in them.
    fn visit(&self) {
        let (tracer, module) = (self.root.tracer, &self.code.module);
        for (file, document) in module.files.iter().zip(&self.code.documents) {
            if document.error.is_some() {
                tracer.probe.budget.exhaust();
            }
            if file.generated_on.is_none() {
                tracer.trace.borrow_mut().code.insert(file.path.clone());
            }
            // JSON gives the kinds of block that the reader does not know as arguments.
            for other in &document.body.attributes {
                let address = format!("{}{}", self.prefix, other.name);
                tracer.add_effect(address, trace(&other.value, &self.scope(&file.path)));
            }
        }
        self.check_declarations();
        for address in self.code.blocks.keys() {
            self.visit_block(address);
        }
        for name in module.locals.keys() {
            tracer.add_value(format!("{}local.{name}", self.prefix), &self.local(name));
        }
    }

    /// Notes what the engine would refuse before it evaluates anything.
    fn check_declarations(&self) {
        let call = self.caller().map(|(_, call)| &*call.item);
        for fault in self.code.faults.iter().cloned().chain(misfits(&self.code.module, call)) {
            self.root.tracer.undeclared(&format!("{}{fault}", self.prefix));
        }
    }

    fn visit_block(&self, address: &str) {
        let tracer = self.root.tracer;
        let Some((_, block)) = self.code.at(address).next() else { return };
        let (name, full) = (block.name(), format!("{}{address}", self.prefix));
        match block.kind.as_str() {
            "locals" => {}
            "variable" => {
                tracer.add_value(format!("{}var.{name}", self.prefix), &self.variable(name));
                self.visit_conditions(address);
            }
            "output" if self.is_root() => tracer.add_effect(full, self.block(address)),
            "output" => {
                tracer.add_value(full, &self.output(name));
                self.visit_conditions(address);
            }
            "module" => match (self.shared(name), self.child(name)) {
                (Some(shared), _) => tracer.add_trace(&shared.trace),
                (None, Some(child)) => {
                    let budget = tracer.probe.budget;
                    let visit = || {
                        child.visit();
                        Ok(())
                    };
                    let _ = budget.spend(20).and_then(|()| budget.nested(visit));
                }
                (None, None) => tracer.add_effect(full, self.block(address)),
            },
            // One more call of a module that only computes values changes nothing.
            "terraform" if !self.is_root() => {
                let term = self.bodies(address, &|_| true);
                let effects = &mut tracer.trace.borrow_mut().effects;
                effects.insert(format!("terraform in {}", self.dir), term);
            }
            _ => tracer.add_effect(full, self.block(address)),
        }
    }

    /// A validation or precondition is an effect, unless it is known to hold.
    fn visit_conditions(&self, address: &str) {
        let tracer = self.root.tracer;
        for (file, block) in self.code.at(address) {
            let scope = self.scope(&file.path);
            let is_check = |name: &str| matches!(name, "validation" | "precondition");
            let add = |check: Term| {
                let address = format!("a condition of {}{address}", self.prefix);
                tracer.add_effect(address, Term::opaque("check", [&check, &self.context()]));
            };
            for in_json in block.body.attributes.iter().filter(|it| is_check(&it.name)) {
                add(trace(&in_json.value, &scope));
            }
            for check in &block.body.blocks {
                let condition =
                    check.body.attribute("condition").map(|it| trace(&it.value, &scope));
                if condition.is_none_or(|it| it.value() != Some(&Value::Bool(true))) {
                    add(trace_body(&check.body, &scope, &|_| true));
                } else {
                    // The engine evaluates the message even so.
                    trace_body(&check.body, &scope, &|name| name != "condition");
                }
            }
        }
    }

    /// The `count`, `for_each`, providers and order of each call that leads here.
    fn context(&self) -> Term {
        self.memo.get(self.root.tracer, "", || match self.caller() {
            Some((parent, call)) => {
                let is_meta = |name: &str| META.contains(&name);
                let meta = trace_body(&call.item.body, &parent.scope(&call.path), &is_meta);
                Term::opaque("call", [&parent.context(), &meta])
            }
            None => Term::null(),
        })
    }

    fn child(&self, name: &str) -> Option<Rc<Self>> {
        if let Some(known) = self.children.borrow().get(name) {
            return known.clone();
        }
        let (root, call) = (self.root, self.code.module.calls.get(name)?);
        let probe = root.tracer.probe;
        let child = local_dir(probe, &self.dir, &call.item).and_then(|dir| {
            let load =
                || Arc::new(Code::new(probe, load_module(probe, &dir).as_seen_by(root.is_tofu)));
            let code = root.modules.get_or_make(&(dir.clone(), root.is_tofu), load);
            let (caller, prefix) =
                ((self.this.clone(), call.clone()), format!("{}module.{name}.", self.prefix));
            (!code.documents.is_empty()).then(|| Self::new(root, dir, code, Some(caller), prefix))
        });
        self.children.borrow_mut().insert(name.to_owned(), child.clone());
        child
    }

    fn bodies(&self, address: &str, is_kept: &dyn Fn(&str) -> bool) -> Term {
        let bodies = self.code.at(address).map(|(file, block)| {
            let body = trace_body(&block.body, &self.scope(&file.path), is_kept);
            Term::opaque(if file.is_override() { "override" } else { "block" }, [&body])
        });
        Term::opaque(address, &bodies.collect::<Vec<_>>())
    }

    /// What `moved`, `removed` and `import` blocks name. Those are addresses, and no values.
    fn addresses(&self, address: &str) -> Vec<Term> {
        if !matches!(address, "moved" | "removed" | "import") {
            return Vec::new();
        }
        let written = self.code.at(address).flat_map(|(file, block)| {
            let ends = ["from", "to"].into_iter().filter_map(|name| block.body.attribute(name));
            ends.map(|end| as_written(&end.value, &self.scope(&file.path)))
        });
        written.collect()
    }

    /// A block that the engine acts on, with all that it refers to.
    fn block(&self, address: &str) -> Term {
        let tracer = self.root.tracer;
        let Some((_, first)) = self.code.at(address).next() else {
            return tracer.undeclared(address);
        };
        self.memo.get(tracer, address, || {
            let blocks = || self.code.at(address).map(|(_, block)| block);
            if blocks().any(runs_program) {
                tracer.note_program(Program::Command);
            }
            let is_kept = |name: &str| first.kind != "output" || name != "description";
            let own = [Term::text(&self.prefix), self.context(), self.bodies(address, &is_kept)];
            let packed = tracer.any_packed.as_ref().filter(|_| blocks().any(names_paths));
            let addresses = self.addresses(address);
            let term = Term::opaque("instance", own.iter().chain(&addresses).chain(packed));
            if first.kind == "data" { term.drawing_on(first.name()) } else { term }
        })
    }

    fn local(&self, name: &str) -> Term {
        let (tracer, address) = (self.root.tracer, format!("local.{name}"));
        let Some(local) = self.code.module.locals.get(name) else {
            return tracer.undeclared(&address);
        };
        self.memo.get(tracer, &address, || trace(&local.item.value, &self.scope(&local.path)))
    }

    fn variable(&self, name: &str) -> Term {
        let (tracer, address) = (self.root.tracer, format!("var.{name}"));
        let Some(declared) = self.code.module.variables.get(name) else {
            return tracer.undeclared(&address);
        };
        self.memo.get(tracer, &address, || {
            let (body, scope) = (&declared.item.body, self.scope(&declared.path));
            let typed = |term: Term| match body.attribute("type") {
                Some(kind) => convert(&term, &kind.value, &scope),
                None => term,
            };
            let default = body.attribute("default").map(|it| typed(trace(&it.value, &scope)));
            let argument = self.caller().and_then(|(parent, call)| {
                Some(trace(&call.item.body.attribute(name)?.value, &parent.scope(&call.path)))
            });
            let given = match (argument, &default) {
                _ if self.is_root() => {
                    typed((self.root.variable)(&declared.item, default.as_ref()))
                }
                (Some(argument), _) => typed(argument),
                (None, Some(default)) => default.clone(),
                (None, None) => tracer.undeclared(&format!("{}{address}", self.prefix)),
            };
            let may_be_null =
                !given.is_collection() && given.value().is_none_or(|it| *it == Value::Null);
            let matters = |name: &str| match name {
                "default" | "description" | "type" | "validation" => false,
                "nullable" => may_be_null,
                _ => true,
            };
            if !body.attributes.iter().any(|it| matters(&it.name)) {
                return given;
            }
            let marks = trace_body(body, &scope, &matters);
            Term::opaque("marked", [&given, &marks].into_iter().chain(&default))
        })
    }

    /// An output of a module that is called.
    fn output(&self, name: &str) -> Term {
        let (tracer, address) = (self.root.tracer, format!("output.{name}"));
        let Some(output) = self.code.module.outputs.get(name) else {
            return tracer.doubt(Term::invalid(&Term::text(&format!("{}{address}", self.prefix))));
        };
        self.memo.get(tracer, &address, || {
            let (body, scope) = (&output.item.body, self.scope(&output.path));
            let matters = |name: &str| !matches!(name, "description" | "precondition");
            match &body.attributes.iter().filter(|it| matters(&it.name)).collect::<Vec<_>>()[..] {
                [only] if only.name == "value" => trace(&only.value, &scope),
                _ => trace_body(body, &scope, &matters),
            }
        })
    }

    /// `steps` are those after `module.NAME`. Returns how many of them the term covers; `None` for
    /// a module that is not local.
    fn module(&self, name: &str, steps: &[Step]) -> Option<(Term, usize)> {
        let child = self.child(name)?;
        if let Some(shared) = self.shared(name) {
            return Some((shared.outputs.clone(), 0));
        }
        let all = || child.outputs();
        let field = |position: usize| steps.get(position).and_then(Step::as_field);
        if child.caller().is_some_and(|(_, call)| repeat_of(&call.item).is_some()) {
            // The steps stay in the term, so only the output that they name need be in it.
            let named = field(1).filter(|_| !matches!(steps[0], Step::FieldSplat));
            let outputs = named.map_or_else(all, |output| child.output(output));
            return Some((Term::opaque("instances", [&child.context(), &outputs]), 0));
        }
        Some(field(0).map_or_else(|| (all(), 0), |output| (child.output(output), 1)))
    }
}
