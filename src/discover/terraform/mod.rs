//! Terraform and OpenTofu code: what a root module calls, reads and writes.

mod file;
mod load;
mod module;
mod names;
mod places;
mod providers;
mod relays;
mod scope;
mod sites;
mod source;
mod uses;
mod variables;
mod walk;

pub use file::{CodeFile, Declared, ModuleFile, address_of};
pub use load::load_module;
pub use module::Module;
pub use names::{find_names, find_remote_root};
pub use relays::{Origin, input_origins};
pub use scope::Root;
pub use sites::{names_paths, repeat_of};
pub use source::{local_dir, missing_module, module_dirs};
pub use uses::{OutputUse, UseKind, gather_reads, output_uses};
pub use variables::{
    VariableSources, auto_var_files, load_order, read_var_file, values_in, values_of_input,
};
pub use walk::{StateReader, analyse};
