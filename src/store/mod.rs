//! Where tfripple keeps things between jobs and between runs.

mod deployments;
mod results_dir;

pub use deployments::Deployments;
pub use results_dir::ResultsDir;
