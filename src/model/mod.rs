//! The words that every other module shares.

mod edge;
mod hex;
mod id;
mod input;
mod lookup;
mod path;
mod reason;
mod state;
mod terragrunt;
mod unit;
mod variant;
pub mod version;

pub use edge::{
    ANY_KEY, Edge, EdgeKind, EdgeSource, MatchRule, Mocks, ModuleStep, Reader, ReaderKind, Reads,
};
pub use hex::hex;
pub use id::UnitId;
pub use input::{Input, InputRole, PathMatcher, Target};
pub use lookup::{Lookup, LookupEdge, Maker, NameChange};
pub use path::{Location, RepoPath, tidy_path};
pub use reason::Reason;
pub use state::{StateAddress, UNKNOWN_PART};
pub use terragrunt::{Binary, Exclusion, TerragruntSettings};
pub use unit::{BackendSetting, Engine, OutputDecl, ProviderNeed, Unit, VersionPin, Wrapper};
pub use variant::{Doubts, JobSettings, VariantSource, is_variant_name};
