use crate::config::Config;
use crate::discover::Discovery;
use crate::tree::Tree;

/// One tree, and what is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub discovery: &'a Discovery,
}
