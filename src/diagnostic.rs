//! A fault or doubt about the repository, as data.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::fault::Remedy;
use crate::model::{Location, RepoPath, UnitId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

macro_rules! codes {
    ($($variant:ident = $name:literal: $summary:literal,)*) => {
        /// The stable name of a kind of diagnostic. Each has an entry in docs/diagnostics.md.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

codes! {
    ParseError = "parse-error": "A file does not parse",
    LimitExceeded = "limit-exceeded": "An input is past one of the limits",
    InvalidConfig = "invalid-config": "tfripple.yaml is not valid",
    InvalidSetting = "invalid-setting": "A setting cannot be worked out for a unit",
    MissingFile = "missing-file": "A file that tfripple.yaml lists does not exist",
    UnusedVarFile = "unused-var-file": "Var files set a root's variables and are not passed",
    UnownedVarFile = "unowned-var-file": "A var file belongs to no unit",
    UnnamedWorkspace = "unnamed-workspace": "A root uses workspaces, and nothing names them",
    UnsetVariable = "unset-variable": "A required variable has no value",
    UndeclaredVariable = "undeclared-variable": "`vars` sets a variable that no unit declares",
    MissingBackendKey = "missing-backend-key": "A backend does not say which state it means",
    InvalidAtlantis = "invalid-atlantis": "atlantis.yaml is not valid",
    UnmatchedGlob = "unmatched-glob": "A glob in tfripple.yaml matches nothing",
    Cycle = "cycle": "Declared dependencies form a cycle",
    InferredCycle = "inferred-cycle": "Inferred dependencies form a cycle",
    StageOrder = "stage-order": "A unit waits for one in a later stage",
    DanglingDependency = "dangling-dependency": "A dependency names no unit",
    MissingInclude = "missing-include": "An included file does not exist",
    MissingModule = "missing-module": "A local module does not exist",
    UnresolvedPath = "unresolved-path": "A path cannot be worked out",
    UnknownEdges = "unknown-edges": "A unit may have dependencies that cannot be seen",
    UnknownTerragrunt = "unknown-terragrunt": "Terragrunt's configuration has something that detection does not know",
    AmbiguousState = "ambiguous-state": "A remote state could be that of several units",
    ExternalState = "external-state": "A remote state is written by no unit here",
    SharedState = "shared-state": "Two units write one state",
    StateMoved = "state-moved": "A change gives a unit another state",
    VanishedUnit = "vanished-unit": "A setting makes a unit disappear",
    MissingOutput = "missing-output": "An output is read and does not exist",
    LostName = "lost-name": "A change takes away a name that another unit looks up",
    MocksAtApply = "mocks-at-apply": "Mock outputs can be applied",
    ShadowedLock = "shadowed-lock": "A unit's lock file hides its module's",
    UnlockedProvider = "unlocked-provider": "A required provider is not locked",
    LockOutsideConstraint = "lock-outside-constraint": "A locked version is outside the constraints",
    LockForOtherEngine = "lock-for-other-engine": "A lock file was written by the other engine",
    ProviderVersionSkew = "provider-version-skew": "Units of one module run different provider versions",
    MisplacedLock = "misplaced-lock": "A lock file is not where `locks` says",
    OutdatedWorkflow = "outdated-workflow": "A generated workflow is out of date",
    ShallowWorkflow = "shallow-workflow": "A generated workflow has too few waves",
    UnknownBase = "unknown-base": "The event gives no base to compare with",
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub code: Code,
    /// The cause.
    pub message: String,
    pub remedy: Option<String>,
    /// The units that it is about; empty when it is about the repository.
    pub units: Vec<UnitId>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, path: None, line: None, code, message, remedy: None, units: Vec::new() }
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn note(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message)
    }

    pub fn at(self, location: &Location) -> Self {
        Self { line: Some(location.line), ..self.in_file(&location.path) }
    }

    pub fn in_file(self, path: &RepoPath) -> Self {
        Self { path: Some(path.clone()), ..self }
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn about(mut self, unit: &UnitId) -> Self {
        self.units.push(unit.clone());
        self
    }

    /// As a line of the log: `warning: main.tf:3: ...`.
    pub fn with_severity(&self) -> String {
        format!("{}: {self}", self.severity.name())
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Sorts, and joins diagnostics that differ only in their units.
pub fn merge(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort();
    diagnostics.dedup_by(|next, kept| {
        let same = (next.severity, &next.path, next.line, next.code, &next.message)
            == (kept.severity, &kept.path, kept.line, kept.code, &kept.message);
        if same {
            kept.units.append(&mut next.units);
        }
        same
    });
    for diagnostic in &mut diagnostics {
        diagnostic.units.sort();
        diagnostic.units.dedup();
    }
    diagnostics
}

/// `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    first_of(items, 4)
}

/// As [`some_of`], with `shown` of the items named.
pub fn first_of(items: impl IntoIterator<Item = impl ToString>, shown: usize) -> String {
    let mut items = items.into_iter();
    let mut names: Vec<_> = items.by_ref().take(shown + 1).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        names[shown] = format!("{} more", more + 1);
    }
    match names.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: ")?,
            (Some(path), None) => write!(f, "{path}: ")?,
            (None, _) => {}
        }
        write!(f, "{} [{}]", self.message, self.code.name())?;
        match &self.remedy {
            Some(remedy) => Remedy(remedy).fmt(f),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Code;

    #[test]
    fn the_manual_has_an_entry_for_each_code_and_no_other() {
        let lines = include_str!("../docs/diagnostics.md").lines();
        let entries: BTreeSet<_> =
            lines.filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`')).collect();
        assert_eq!(entries, Code::ALL.iter().map(|code| code.name()).collect());
    }
}
