//! Snippets in the style of rustc, and tables.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::check::{LockFiles, skew};
use crate::diagnostic::{Code, Diagnostic, Severity, some_of};
use crate::discover::Discovery;
use crate::text::{counted, printable};
use crate::tree::Tree;

const MAX_LINE_CHARS: usize = 120;

/// Each finding, with the line that it is about.
pub fn snippets(findings: &[Diagnostic], tree: &Tree) -> String {
    let mut files = HashMap::new();
    let rendered = findings.iter().map(|finding| {
        let source = finding.path.as_ref().zip(finding.line).and_then(|(path, line)| {
            let lines: &Vec<String> = files.entry(path).or_insert_with(|| {
                let text = tree.read_text(path).unwrap_or_default();
                text.lines().map(|line| line.chars().take(MAX_LINE_CHARS).collect()).collect()
            });
            lines.get((line as usize).checked_sub(1)?)
        });
        snippet(finding, source.map(|line| line.trim_end())) + "\n\n"
    });
    rendered.collect()
}

fn snippet(finding: &Diagnostic, source: Option<&str>) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group =
        Group::with_title(level.primary_title(&finding.message).id(finding.code.name()));
    let path = finding.path.as_ref().map(|path| printable(&path.to_string()));
    match (path, finding.line.map(|line| line as usize), source) {
        (Some(path), Some(line), Some(source)) if !source.is_empty() => {
            let code = source.len() - source.trim_start().len()..source.len();
            let snippet = Snippet::source(source).line_start(line).path(path);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(code)));
        }
        (Some(path), Some(line), _) => group = group.element(Origin::path(path).line(line)),
        (Some(path), None, _) => group = group.element(Origin::path(path)),
        (None, ..) => {}
    }
    if !finding.units.is_empty() {
        let label = if finding.units.len() == 1 { "unit" } else { "units" };
        group = group
            .element(Level::NOTE.with_name(label).message(printable(&some_of(&finding.units))));
    }
    if let Some(remedy) = &finding.remedy {
        group = group.element(Level::HELP.with_name("remedy").message(printable(remedy)));
    }
    Renderer::styled().render(&[group])
}

/// Each unit, and the lock that `init` will see.
pub fn lock_table(discovery: &Discovery) -> String {
    let rows = discovery.units.iter().map(|unit| {
        let mut lock = unit.locks.effective.as_ref().map_or("none".into(), ToString::to_string);
        lock.extend(unit.locks.hidden.iter().map(|hidden| format!(" (hides {hidden})")));
        vec![unit.id.to_string(), lock]
    });
    table(vec!["Unit".into(), "Effective lock".into()], rows.collect())
}

/// Provider by unit, for each module whose skew is among `findings`.
pub fn skew_tables(discovery: &Discovery, locks: &LockFiles, findings: &[Diagnostic]) -> String {
    let reported = findings.iter().filter(|finding| finding.code == Code::ProviderVersionSkew);
    let modules: Vec<_> = reported.filter_map(|finding| finding.path.as_ref()).collect();
    let skews = skew::find(discovery, locks);
    let tables = skews.iter().filter(|skew| modules.contains(&skew.module)).map(|skew| {
        let mut header = vec![format!("Units of {}", skew.module)];
        header.extend(skew.versions.keys().map(ToString::to_string));
        let rows = skew.units.iter().enumerate().map(|(index, unit)| {
            let versions = skew.versions.values().map(|column| column[index].unwrap_or("-"));
            std::iter::once(unit.as_str()).chain(versions).map(Into::into).collect()
        });
        table(header, rows.collect())
    });
    tables.collect()
}

fn table(header: Vec<String>, rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let width = |column: usize| {
        rows.iter().chain([&header]).map(|row| printable(&row[column]).chars().count()).max()
    };
    let widths: Vec<_> = (0..header.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}  ", printable(cell)));
        cells.collect::<String>().trim_end().to_owned()
    };
    let bold = anstyle::Style::new().bold();
    let body: String = rows.iter().map(|row| line(row) + "\n").collect();
    format!("{bold}{}{bold:#}\n{body}\n", line(&header))
}

/// `12 units: 1 error and 2 warnings`.
pub fn summary(units: usize, findings: &[Diagnostic]) -> String {
    let groups = findings.chunk_by(|one, next| one.severity == next.severity);
    let counts = some_of(groups.map(|alike| counted(alike.len(), alike[0].severity.name())));
    format!(
        "{}: {}\n",
        counted(units, "unit"),
        if findings.is_empty() { "no findings" } else { &counts }
    )
}
