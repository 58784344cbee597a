//! Plans one unit.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::RunArgs;
use super::carriers::Carriers;
use super::{Failure, Fresh, Stopped};
use crate::commands::output;
use crate::config::Config;
use crate::discover::Discovery;
use crate::engine::{Request, Session, UnitRun};
use crate::model::{self, EdgeSource, Unit};
use crate::plan::Mode;
use crate::preview::Preview;
use crate::tree::Tree;
use crate::wire::result::UnitResult;

/// Restores the work tree when it is dropped.
pub struct Runner<'a> {
    session: Session,
    config: &'a Config,
    engine_args: Vec<String>,
    carriers: Carriers,
}

pub struct Subject<'a> {
    pub unit: &'a Unit,
    /// The one that holds `unit`.
    pub discovery: &'a Discovery,
    /// For a removed unit, the files and the id of the commit that last had it.
    pub base_tree: Option<(&'a Tree, &'a str)>,
}

impl<'a> Runner<'a> {
    /// From here on, a signal stops the engines cleanly and sets [`super::interrupted`].
    pub fn new(root: &Path, config: &'a Config, args: &RunArgs) -> anyhow::Result<Self> {
        let engine_args = config.plan.args.iter().chain(&args.engine_args).cloned().collect();
        Ok(Self {
            session: Session::new(root)?,
            config,
            engine_args,
            carriers: Carriers::default(),
        })
    }

    /// Plans against applied state. Drop the result when the unit is done: until then it holds
    /// the unit's directory.
    pub fn plan(&self, subject: &Subject, mode: Mode) -> Result<Fresh<'_>, Failure> {
        self.plan_with(subject, mode, None).map_err(|stopped| stopped.failure)
    }

    /// Hides in readers the outputs in which another job's plan found a secret.
    pub fn learn(&self, result: &UnitResult) {
        result.plan.iter().for_each(|plan| self.carriers.learn(&result.unit, plan));
    }

    /// The top of the work tree, as the engines see it.
    pub fn root(&self) -> &Path {
        self.session.root()
    }

    /// With a preview, the plan file is gone by the time this returns.
    pub fn plan_with(
        &self,
        subject: &Subject,
        mode: Mode,
        preview: Option<Preview>,
    ) -> Result<Fresh<'_>, Stopped> {
        let mut plan_args = match mode {
            Mode::Normal => Vec::new(),
            Mode::RefreshOnly => vec!["-refresh-only".to_owned()],
            Mode::Destroy => vec!["-destroy".to_owned()],
        };
        plan_args.extend_from_slice(&self.engine_args);
        let request = Request {
            unit: subject.unit,
            upstreams: subject.read_by_terragrunt(),
            commit: subject.base_tree,
            init_args: &self.config.plan.init_args,
            plan_args,
            preview,
            time_limit: Duration::from_secs(self.config.plan.timeout_minutes.saturating_mul(60)),
        };
        let run = UnitRun::new(&self.session, request).map_err(Stopped::before_running)?;
        Fresh::plan(run, subject, mode, self.config, &self.carriers)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        for (path, error) in self.session.restore() {
            output::message(&format!("warning: cannot restore {}: {error}", path.display()));
        }
    }
}

impl<'a> Subject<'a> {
    /// The units whose outputs Terragrunt may read for it, nearest first. It reads a dependency's own too.
    pub fn read_by_terragrunt(&self) -> Vec<&'a Unit> {
        let mut units = vec![self.unit];
        let mut seen = BTreeSet::from([&self.unit.id]);
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            next += 1;
            if unit.wrapper == model::Wrapper::Terragrunt {
                let edges = unit.edges.iter().filter(|edge| edge.source == EdgeSource::Dependency);
                let new = edges.filter(|edge| seen.insert(&edge.upstream));
                units.extend(new.filter_map(|edge| self.discovery.unit(edge.upstream.as_str())));
            }
        }
        units.split_off(1)
    }
}
