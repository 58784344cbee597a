//! Terraform's functions that read files.

use std::sync::Arc;

use super::{GlobMatcher, Place, Probe, absolute, locate};
use crate::hcl::{self, Budget, Fault, Outcome, Scope, Value};
use crate::model::{InputRole, Location, PathMatcher, RepoPath, UNKNOWN_PART};

/// A longer file is still an input, but its text is unknown.
pub const MAX_TEXT_BYTES: usize = 2 << 20;

/// Calls a function that reads files, with paths relative to `base`; `None` for any other.
pub fn call_file_function(
    probe: &Probe,
    scope: &dyn Scope,
    base: &RepoPath,
    at: &Location,
    name: &str,
    args: &[Value],
) -> Option<Outcome> {
    let files = Files { probe, base, at };
    Some(match (name, args) {
        ("file", [path]) => files.text(path),
        ("templatefile", [path, names]) => {
            files.text(path).and_then(|text| files.render(&text, names, scope))
        }
        ("templatestring", [text, names]) => files.render(text, names, scope),
        ("fileexists", [path]) => Ok(files.exists(path)),
        ("fileset", [dir, glob]) => files.set(dir, glob),
        (
            "filebase64" | "filemd5" | "filesha1" | "filesha256" | "filesha512"
            | "filebase64sha256" | "filebase64sha512",
            [path],
        ) => files.find(path).map(|_| Value::Unknown),
        ("abspath", [path]) => Ok(files.absolute(path)),
        ("pathexpand", [path]) => Ok(path.clone()),
        ("yamldecode", [Value::String(text)]) => decode(probe, "yamldecode", text),
        ("jsondecode", [Value::String(text)]) => decode(probe, "jsondecode", text),
        _ => return None,
    })
}

/// Many units decode the same file, so that is done once.
fn decode(probe: &Probe, name: &'static str, text: &Arc<str>) -> Outcome {
    probe.budget.spend(text.len() / 256)?;
    let decoded = probe.context.library.decoded.get_or_make(&(name, text.clone()), || {
        hcl::functions::call(name, &[Value::String(text.clone())], &Budget::default())
            .unwrap_or(Ok(Value::Unknown))
    });
    decoded.map_err(|fault| if fault == Fault::Limit { probe.budget.exhaust() } else { fault })
}

struct Files<'a> {
    probe: &'a Probe<'a>,
    base: &'a RepoPath,
    at: &'a Location,
}

impl Files<'_> {
    /// The real path of the file; `None` when it cannot be seen from here.
    fn find(&self, path: &Value) -> Result<Option<RepoPath>, Fault> {
        let Some(path) = self.probe.known_path(path, self.base, self.at) else {
            return Ok(None);
        };
        match self.probe.file(&path, InputRole::Read, Some(self.at)) {
            None if self.probe.context.tree.is_in_submodule(&path) => Ok(None),
            None => Err(Fault::Invalid),
            found => Ok(found),
        }
    }

    fn text(&self, path: &Value) -> Outcome {
        let Some(real) = self.find(path)? else { return Ok(Value::Unknown) };
        let context = self.probe.context;
        let read = || {
            let text = context.tree.read_text(&real).ok()?;
            (text.len() <= MAX_TEXT_BYTES).then(|| text.into())
        };
        let text = context.library.texts.get_or_make(&self.probe.content_id(&real), read);
        Ok(text.map_or(Value::Unknown, Value::String))
    }

    fn render(&self, text: &Value, names: &Value, scope: &dyn Scope) -> Outcome {
        let Value::String(text) = text else { return Ok(Value::Unknown) };
        self.probe.budget.spend(text.len() / 256)?;
        let parse = || hcl::parse_template(text).map(Arc::new);
        let Some(template) = self.probe.context.library.templates.get_or_make(text, parse) else {
            return Ok(Value::Unknown);
        };
        let fields = names.as_fields().into_iter().flatten();
        let bindings: Vec<_> =
            fields.map(|(name, value)| ((**name).into(), value.clone())).collect();
        Ok(hcl::evaluate(&template, scope, &bindings))
    }

    fn exists(&self, path: &Value) -> Value {
        match self.probe.known_path(path, self.base, self.at) {
            Some(path) if !self.probe.context.tree.is_in_submodule(&path) => {
                Value::Bool(self.probe.exists(&path, Some(self.at)))
            }
            _ => Value::Unknown,
        }
    }

    fn absolute(&self, path: &Value) -> Value {
        match locate(self.base, &path.to_text().unwrap_or_default()) {
            Place::Inside(path) => absolute(&path),
            _ => path.clone(),
        }
    }

    fn set(&self, dir: &Value, glob: &Value) -> Outcome {
        let (probe, at) = (self.probe, self.at);
        let Some(dir) = probe.known_path(dir, self.base, at) else {
            return Ok(Value::Unknown);
        };
        let glob = glob.to_text().ok_or(Fault::Invalid)?;
        // An unknown part may span directories, so nothing after it narrows the search.
        let known = glob.split_once(UNKNOWN_PART).map(|(known, _)| {
            format!("{}**", &known[..known.rfind('/').map_or(0, |slash| slash + 1)])
        });
        let Some(written) =
            GlobMatcher::new(&probe.context.library.globs, &dir, known.as_deref().unwrap_or(&glob))
        else {
            probe.below(&dir, InputRole::Widened, Some(at));
            return Ok(Value::Unknown);
        };
        let Some(real) = probe.real(written.dir(), Some(at)) else { return Ok(Value::Unknown) };
        let matcher = Arc::new(written.moved_to(real.clone()));
        probe.pattern(&real, matcher.clone(), InputRole::Read, at);
        if known.is_some() || probe.context.tree.is_in_submodule(&real) {
            return Ok(Value::Unknown);
        }
        let mut names = Vec::new();
        for path in probe.context.tree.files_below(&real) {
            probe.budget.spend(1)?;
            let rest = path.below(&real).filter(|_| matcher.matches(path));
            names.extend(rest.map(|rest| written.dir().child(rest).relative_to(&dir)));
        }
        names.sort();
        Ok(Value::Set(Arc::new(names.into_iter().map(Value::text).collect())))
    }
}
