//! What one unit's trace gathers, and what its expressions share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::term::{Digest, Term};
use crate::discover::reading::{Cache, Probe};
use crate::model::RepoPath;

/// A program that the unit runs, and that no trace can look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    /// `run_cmd`, `external`, `local-exec` or `setup`. It may read any input, but hardly the code.
    Command,
    /// Generated code that is not known, which may refer to any input.
    Generated,
    /// A Terragrunt hook, which may be a linter.
    Hook,
}

/// All that a unit runs with at one commit.
#[derive(Default)]
pub struct Trace {
    /// What the engine acts on, by address: blocks, the root's outputs, and Terragrunt's settings.
    pub effects: BTreeMap<String, Term>,
    /// Locals, variables, inputs and the outputs of modules, whether or not an effect uses them.
    pub values: Vec<(Arc<str>, Digest)>,
    /// Expressions that may fail. The engine evaluates even those that nothing uses.
    pub doubts: BTreeSet<Digest>,
    pub program: Option<Program>,
    /// The real paths of the code that was traced.
    pub code: BTreeSet<RepoPath>,
}

pub struct Tracer<'a> {
    pub probe: &'a Probe<'a>,
    /// Files and what they decode to, which many units share.
    pub known: &'a Cache<Digest, Term>,
    /// Stands for the changed files that a path which is not known may name.
    pub any_read: Term,
    /// Stands for the changed files that a provider or a program is given by path, if there are any.
    pub any_packed: Option<Term>,
    pub trace: RefCell<Trace>,
    /// A failure here is caught by `try`, or lies in a branch that is not taken.
    pub is_guarded: Cell<bool>,
}

impl Tracer<'_> {
    pub fn add_effect(&self, address: String, term: Term) {
        let effects = &mut self.trace.borrow_mut().effects;
        let joined = effects.get(&address).map(|earlier| Term::opaque("both", [earlier, &term]));
        effects.insert(address, joined.unwrap_or(term));
    }

    pub fn add_value(&self, address: String, term: &Term) {
        self.trace.borrow_mut().values.push((address.into(), term.digest()));
    }

    /// Takes in the trace of a module call.
    pub fn add_trace(&self, call: &Trace) {
        let own = &mut *self.trace.borrow_mut();
        own.effects.extend(call.effects.clone());
        own.values.extend_from_slice(&call.values);
        own.doubts.extend(&call.doubts);
        own.code.extend(call.code.iter().cloned());
        own.program = own.program.max(call.program);
    }

    pub fn note_program(&self, program: Program) {
        let known = &mut self.trace.borrow_mut().program;
        *known = Some(program).max(*known);
    }

    /// Notes that `term` may fail, and returns it.
    pub fn doubt(&self, term: Term) -> Term {
        if !self.is_guarded.get() {
            self.trace.borrow_mut().doubts.insert(term.digest());
        }
        term
    }

    /// A name that nothing declares is an error even within `try`.
    pub fn undeclared(&self, name: &str) -> Term {
        self.guarding(false, || self.doubt(Term::atom("undeclared", name)))
    }

    pub fn guarding<T>(&self, is_guarded: bool, work: impl FnOnce() -> T) -> T {
        let outer = self.is_guarded.replace(is_guarded);
        let done = work();
        self.is_guarded.set(outer);
        done
    }

    pub fn content(&self, real: &RepoPath) -> Term {
        Term::atom("content", self.probe.content_id(real))
    }
}

/// Named terms that are each traced once.
#[derive(Default)]
pub struct Memo(RefCell<FxHashMap<String, Option<Term>>>);

impl Memo {
    /// A term that needs itself is an error, or a provisioner's reference to its own resource.
    pub fn get(&self, tracer: &Tracer, address: &str, trace: impl FnOnce() -> Term) -> Term {
        let known = self.0.borrow().get(address).cloned();
        if let Some(known) = known {
            return known.unwrap_or_else(|| tracer.undeclared(address));
        }
        self.0.borrow_mut().insert(address.to_owned(), None);
        let term = tracer.guarding(false, trace);
        self.0.borrow_mut().insert(address.to_owned(), Some(term.clone()));
        term
    }
}
