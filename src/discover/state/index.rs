//! Finds the writers of an address without comparing it with all of them.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::hcl::partial::may_equal;
use crate::model::{MatchRule, StateAddress, UNKNOWN_PART};

/// An address that a unit writes, or may write.
pub struct Writer<'a> {
    pub unit: usize,
    pub address: &'a StateAddress,
    /// The best that a match of this address can claim.
    pub rule: MatchRule,
}

/// The store, then the key's last three segments from the end; `None` for what is not known.
type Parts<'a> = [Option<&'a str>; 4];

/// One of [`Parts`], with its position.
type Part<'a> = (usize, Option<&'a str>);

pub struct Index<'a> {
    writers: Vec<Writer<'a>>,
    by_address: FxHashMap<&'a StateAddress, Vec<usize>>,
    /// Made when the first address with no exact writer comes.
    by_part: OnceLock<FxHashMap<Part<'a>, Vec<usize>>>,
}

impl<'a> Index<'a> {
    pub fn new(writers: Vec<Writer<'a>>) -> Self {
        let mut by_address = FxHashMap::<_, Vec<_>>::default();
        for (position, writer) in writers.iter().enumerate() {
            by_address.entry(writer.address).or_default().push(position);
        }
        Self { writers, by_address, by_part: OnceLock::new() }
    }

    /// The writers that fit `address` best, each with the rule that found it.
    pub fn writers_of(&self, address: &StateAddress) -> Vec<(&Writer<'a>, MatchRule)> {
        let exact = self.by_address.get(address).filter(|_| address.is_known());
        let pool = exact.cloned().unwrap_or_else(|| self.near(address));
        let writers = pool.into_iter().map(|position| &self.writers[position]);
        let fitting =
            writers.filter(|writer| exact.is_some() || could_be_same(writer.address, address));
        fitting.map(|writer| (writer, writer.rule.max(rule_for(writer.address, address)))).collect()
    }

    /// The writers that agree with `address` in its rarest known part.
    fn near(&self, address: &StateAddress) -> Vec<usize> {
        let by_part = self.by_part.get_or_init(|| {
            let mut by_part = FxHashMap::<_, Vec<_>>::default();
            for (position, writer) in self.writers.iter().enumerate() {
                for part in parts(writer.address).into_iter().enumerate() {
                    by_part.entry(part).or_default().push(position);
                }
            }
            by_part
        });
        let with_part = |part| by_part.get(&part).map_or(&[][..], Vec::as_slice);
        let known = parts(address).into_iter().enumerate().filter(|(_, part)| part.is_some());
        let pools = known.map(|part| [with_part(part), with_part((part.0, None))]);
        match pools.min_by_key(|[a, b]| a.len() + b.len()) {
            Some(lists) => lists.concat(),
            None if says_nothing(&address.key) => Vec::new(),
            None => (0..self.writers.len()).collect(),
        }
    }
}

fn rule_for(written: &StateAddress, read: &StateAddress) -> MatchRule {
    if written.is_known() && read.is_known() { MatchRule::Exact } else { MatchRule::Wildcard }
}

fn parts(address: &StateAddress) -> Parts<'_> {
    let mut segments = address.key.rsplit('/');
    let parts = [Some(address.store.as_str()), segments.next(), segments.next(), segments.next()];
    parts.map(|part| part.filter(|part| !part.contains(UNKNOWN_PART)))
}

pub fn says_nothing(key: &str) -> bool {
    key.chars().all(|c| c == UNKNOWN_PART)
}

/// Whether some values for the unknown parts make two addresses one.
///
/// An unknown part stays within one segment, since prefixes nest. The exceptions are a key of which
/// nothing is known, and the start of a file path or URL.
pub fn could_be_same(a: &StateAddress, b: &StateAddress) -> bool {
    if !may_equal(&a.backend, &b.backend) || !may_equal(&a.store, &b.store) {
        return false;
    }
    let open_start = |address: &StateAddress| {
        matches!(address.backend.as_str(), "local" | "http")
            && address.key.starts_with(UNKNOWN_PART)
    };
    let (mut left, mut right) = (a.key.rsplit('/').peekable(), b.key.rsplit('/').peekable());
    while let (Some(one), Some(other)) = (left.next(), right.next()) {
        if !may_equal(one, other) {
            break;
        }
        match (left.peek(), right.peek()) {
            (None, None) => return true,
            (None, _) if open_start(a) => return true,
            (_, None) if open_start(b) => return true,
            _ => {}
        }
    }
    says_nothing(&a.key) || says_nothing(&b.key)
}
