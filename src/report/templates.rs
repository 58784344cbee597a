//! The built-in templates, users' replacements, and the filters that they may use.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, context};

use super::facts::Facts;
use super::page::Page;
use super::run::Kind;
use super::{excerpt, markdown};

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../templates/report/", $name)))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "comment.md",
    "outcome.md",
    "drift.md",
    "verdict.md",
    "alerts.md",
    "units.md",
    "outputs.md",
    "findings.md",
    "details.md",
    "next.md",
    "parts.md"
];

/// Far more steps than the largest page takes. It stops a template that never ends.
const FUEL: u64 = 50_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a report template is faulty: {0}; docs/templates.md lists the variables")]
    Template(String),
    #[error(
        "the report is longer than {0} bytes even with the least detail; shorten the templates"
    )]
    TooLong(usize),
}

impl From<minijinja::Error> for Error {
    fn from(error: minijinja::Error) -> Self {
        // A fault in an included template is wrapped in one of the template that includes it.
        let mut innermost = &error;
        while let Some(inner) = std::error::Error::source(innermost).and_then(|e| e.downcast_ref())
        {
            innermost = inner;
        }
        Self::Template(innermost.to_string())
    }
}

pub struct Templates {
    environment: Environment<'static>,
    is_custom: bool,
}

impl Templates {
    /// `own` holds the names and texts of the user's templates. A built-in one that they replace
    /// can still be reached as `built-in/NAME`.
    pub fn new(own: Vec<(String, String)>) -> Result<Self, Error> {
        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        environment.set_syntax(
            syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_fuel(Some(FUEL));
        environment.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
        environment.set_formatter(|out, _, value| Ok(out.write_str(&spelt(value))?));
        environment.add_filter("code", |text: &str| safe(markdown::code(text)));
        environment.add_filter("codes", |items: Vec<String>, most: usize| {
            list(&items, most, markdown::code)
        });
        environment.add_filter("html_codes", |items: Vec<String>, most: usize| {
            list(&items, most, markdown::html_code)
        });
        environment.add_filter("cell", |value: &Value| safe(spelt(value).replace('|', "\\|")));
        environment.add_filter("clip", |text: &str, chars: usize| {
            markdown::clip(text, chars).into_owned()
        });
        environment.add_filter("unlike", |text: &str, other: &str, chars: usize| {
            let [shown, _] = excerpt::first_edit(text, other, chars);
            shown
        });
        environment.add_filter("fence", |text: &str, language: &str, prefix: Option<&str>| {
            safe(markdown::fence(text, language, prefix.unwrap_or_default()))
        });
        environment
            .add_filter("counted", |count: usize, noun: &str| crate::text::counted(count, noun));
        environment.add_filter("link", |text: &str, url: &str| {
            let url = url.replace(|c: char| c.is_whitespace() || "<>()\\".contains(c), "");
            safe(format!("[{}]({url})", markdown::text(text)))
        });
        let is_custom = !own.is_empty();
        environment.set_loader(|name| {
            let name = name.strip_prefix("built-in/").unwrap_or(name);
            let found = BUILT_IN.iter().find(|(known, _)| *known == name);
            Ok(found.map(|(_, text)| (*text).to_owned()))
        });
        for (name, text) in own {
            environment.add_template_owned(name, text)?;
        }
        Ok(Self { environment, is_custom })
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub(super) fn renderer(&self, facts: &Facts, has_more: bool) -> Renderer<'_> {
        let name = match facts.verdict.kind {
            Kind::Plan => "comment.md",
            Kind::Apply => "outcome.md",
            Kind::Drift => "drift.md",
        };
        // The facts are as large as the plans, and the built-in templates do not use them.
        let facts = if self.is_custom { Value::from(Serde(facts)) } else { Value::UNDEFINED };
        Renderer { environment: &self.environment, name, facts, has_more }
    }
}

pub(super) struct Renderer<'a> {
    environment: &'a Environment<'static>,
    name: &'static str,
    facts: Value,
    has_more: bool,
}

impl Renderer<'_> {
    pub fn render(&self, page: &Page) -> Result<String, Error> {
        let variables = context! {
            facts => self.facts.clone(),
            summary_has_more => self.has_more,
            ..Value::from(Serde(page))
        };
        let text = self.environment.get_template(self.name)?.render(variables)?;
        Ok(format!("{}\n", text.trim()))
    }
}

fn safe(markdown: String) -> Value {
    Value::from_safe_string(markdown)
}

/// Whatever a filter has not made into Markdown is escaped as text.
fn spelt(value: &Value) -> String {
    match value.as_str() {
        Some(markdown) if value.is_safe() => markdown.to_owned(),
        _ if value.is_none() || value.is_undefined() => String::new(),
        _ => markdown::text(&value.to_string()),
    }
}

/// `a, b and 3 more`.
fn list(items: &[String], most: usize, spell: fn(&str) -> String) -> Value {
    let mut parts: Vec<_> = items.iter().take(most).map(|item| spell(item)).collect();
    if items.len() > most {
        parts.push(format!("{} more", items.len() - most));
    }
    let last = parts.pop().unwrap_or_default();
    safe(if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) })
}
