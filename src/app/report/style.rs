//! The user's settings and templates.

use anyhow::{Context as _, Result, ensure};

use crate::app::context::Context;
use crate::config::ReportSettings;
use crate::report::Templates;

pub struct Style {
    pub settings: ReportSettings,
    pub templates: Templates,
}

impl Style {
    /// With the templates that `settings` names.
    pub fn configured(cx: Context, settings: ReportSettings) -> Result<Self> {
        match settings.templates.clone() {
            Some(dir) => {
                Self::with_templates(settings, &dir.to_string(), cx.repo()?.templates(&dir))
            }
            None => Ok(Self { templates: Templates::new(Vec::new())?, settings }),
        }
    }

    /// `read` is what reading the directory `dir` gave.
    pub fn with_templates(
        settings: ReportSettings,
        dir: &str,
        read: Result<Vec<(String, String)>>,
    ) -> Result<Self> {
        let own = read.and_then(|own| {
            let names: Vec<_> = Templates::names().collect();
            ensure!(
                own.iter().any(|(name, _)| names.contains(&name.as_str())),
                "no file there is named as a built-in template: {}",
                names.join(", ")
            );
            Ok(own)
        });
        let own = own.with_context(|| format!("cannot read the templates in {dir}"))?;
        Ok(Self { templates: Templates::new(own)?, settings })
    }

    pub fn key(&self) -> &str {
        self.settings.key.as_deref().unwrap_or("default")
    }
}
