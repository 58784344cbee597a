//! Parses HCL and evaluates it with an unknown value.

mod budget;
mod eval;
pub mod functions;
mod json;
mod lower;
mod parse;
pub mod partial;
mod repair;
pub mod rewrite;
mod source;
pub mod syntax;
mod tokens;
mod value;

pub use budget::Budget;
pub use eval::{Bindings, EmptyScope, Memo, Scope, evaluate, evaluate_attributes, evaluate_body};
pub use json::{JsonKind, parse_file, parse_json};
pub use parse::{Document, SyntaxError, parse, parse_template};
pub use value::{Fault, Fields, Outcome, Value};
