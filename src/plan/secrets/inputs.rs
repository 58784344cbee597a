//! Which variables of a Terragrunt unit carry an upstream's secret. Inputs travel unmarked.

use std::collections::{BTreeMap, BTreeSet};

use super::known::{KnownSecrets, find};
use crate::hcl::{self, syntax::Expr};
use crate::model::{InputRole, Reader, ReaderKind, Reads, Target, Unit, UnitId};
use crate::tree::Tree;

/// By `dependency` block, the secret outputs that may be read. `None` stands for all.
type Secrets<'a> = BTreeMap<&'a str, Option<BTreeSet<&'a str>>>;

impl KnownSecrets {
    /// Adds the variables that carry a secret. This is for a plan that the user made, whose
    /// dependencies' values tfripple never saw. The plans of the `planned` units are at hand, and
    /// show which of their outputs are secret.
    pub fn with_inputs(
        mut self,
        unit: &Unit,
        units: &[Unit],
        tree: &Tree,
        planned: &BTreeSet<&UnitId>,
    ) -> Self {
        let secrets = self.secret_reads(unit, units, planned);
        if secrets.is_empty() {
            return self;
        }
        for text in configuration_files(unit, tree) {
            if let Some(inputs) = hcl::parse(&text).body.attribute("inputs") {
                self.follow(&inputs.value, &secrets);
            }
        }
        // A secret is read, and it is not clear where it goes.
        self.all_variables_secret |= self.secret_variables.is_empty();
        self
    }

    fn secret_reads<'a>(
        &self,
        unit: &'a Unit,
        units: &'a [Unit],
        planned: &BTreeSet<&UnitId>,
    ) -> Secrets<'a> {
        let is_dependency = |reader: &&Reader| matches!(reader.kind, ReaderKind::Dependency(_));
        let mut secrets = Secrets::new();
        let mut unseen: Vec<_> =
            unit.foreign_readers.iter().map(AsRef::as_ref).filter(is_dependency).collect();
        for edge in &unit.edges {
            let Some(reader) = edge.reader.as_deref().filter(is_dependency) else { continue };
            match find(units, &edge.upstream).and_then(|unit| unit.outputs.as_deref()) {
                Some(outputs) => {
                    let read = outputs
                        .iter()
                        .filter(|(name, o)| o.sensitive && reader.reads.may_read(name));
                    for (name, _) in read {
                        secrets
                            .entry(&reader.name)
                            .or_default()
                            .get_or_insert_default()
                            .insert(name);
                    }
                }
                None if planned.contains(&edge.upstream) => {}
                None => unseen.push(reader),
            }
        }
        let reads_some = |reader: &&Reader| match &reader.reads {
            Reads::Named { required, optional } => required.len() + optional.len() > 0,
            Reads::Unknown => true,
        };
        let unseen = unseen.into_iter().filter(reads_some).filter(|_| !self.show_foreign_state);
        secrets.extend(unseen.map(|reader| (reader.name.as_str(), None)));
        secrets
    }

    fn follow(&mut self, inputs: &Expr, secrets: &Secrets) {
        let is_secret = |expr: &Expr| expr.any(&|part| reads_secret(part, secrets));
        match inputs {
            Expr::Call(call) if call.name == "merge" => {
                call.args.iter().for_each(|part| self.follow(part, secrets));
            }
            Expr::Object(items) => {
                for (key, _) in items.iter().filter(|(_, value)| is_secret(value)) {
                    match key.as_literal_str() {
                        Some(name) => self.secret_variables.extend([name.to_owned()]),
                        None => self.all_variables_secret = true,
                    }
                }
            }
            other => self.all_variables_secret |= is_secret(other),
        }
    }
}

/// Whether `expr` is `dependency.NAME.outputs.SECRET`, or holds it. It may be reached through a
/// local or an include.
fn reads_secret(expr: &Expr, secrets: &Secrets) -> bool {
    let (root, steps) = match expr {
        Expr::Reference(reference) => (Some(reference.root.as_str()), &reference.steps),
        Expr::Traversal(_, steps) => (None, steps),
        _ => return false,
    };
    let names = std::iter::once(root).chain(steps.iter().map(|step| step.as_field()));
    let mut names = names.skip_while(|name| *name != Some("dependency"));
    if names.next().is_none() {
        return false;
    }
    let (block, output) = (names.next().flatten(), names.nth(1).flatten());
    block.is_none_or(|block| match (secrets.get(block), output) {
        (Some(Some(outputs)), Some(output)) => outputs.contains(output),
        (secret, _) => secret.is_some(),
    })
}

fn configuration_files(unit: &Unit, tree: &Tree) -> impl Iterator<Item = String> {
    let is_read = |role| matches!(role, InputRole::Own | InputRole::Include | InputRole::Read);
    let inputs = unit.inputs.iter().filter(|input| is_read(input.role));
    let files = inputs.filter_map(|input| match &input.target {
        Target::File(path) => Some(path),
        _ => None,
    });
    let files: BTreeSet<_> = files.chain([&unit.declared_at.path]).collect();
    let files = files.into_iter().filter(|path| path.as_str().ends_with(".hcl"));
    files.filter_map(|path| tree.read_text(path).ok())
}
