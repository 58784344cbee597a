//! Units with variants, variables and a setup of their own.

mod with_tools;
