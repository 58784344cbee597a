//! Edges inferred from `data` blocks that find an object by its name.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::environments::{
    Counterparts, PRODUCTION, are_apart, environment_in, environment_of, words,
};
use super::linker::{Linker, Links};
use crate::discover::names::{Identity, Key, finds_many};
use crate::model::{Edge, EdgeKind, EdgeSource, LookupEdge, Maker};

/// Past this many makers of one name, a reader looks only at those that share a word with it.
const MAX_COMPARED: usize = 64;

/// A name that this many units could equally have made says nothing.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Copy)]
struct Made<'a> {
    unit: usize,
    identity: &'a Identity,
    maker: &'a Arc<Maker>,
}

/// What sets a unit apart from those that use the same names elsewhere.
#[derive(Default)]
struct Whereabouts {
    words: Vec<String>,
    environment: Option<&'static str>,
    /// It names no environment, but production has a counterpart of it.
    is_beside_production: bool,
    /// The position of its stage.
    stage: Option<usize>,
}

#[derive(Default)]
struct Namesakes<'a> {
    all: Vec<Made<'a>>,
    /// Where there are many: by each word of their units' ids, and each text of their places.
    by_word: FxHashMap<String, Vec<Made<'a>>>,
}

/// Who makes each name that is looked up.
#[derive(Default)]
pub struct Makers<'a> {
    by_key: FxHashMap<&'a Key, Namesakes<'a>>,
    whereabouts: Vec<Whereabouts>,
}

impl<'a> Makers<'a> {
    pub fn of(linker: &Linker<'a>) -> Self {
        let wanted = linker.all.iter().flat_map(|candidate| &candidate.names.looked_up);
        let mut by_key: FxHashMap<_, Namesakes> =
            wanted.map(|(identity, _)| (&identity.key, Namesakes::default())).collect();
        if by_key.is_empty() {
            return Self::default();
        }
        let config = linker.context.config;
        let counterparts = Counterparts::of(linker.all.iter().map(|candidate| &candidate.unit));
        let mut whereabouts = Vec::new();
        for (unit, candidate) in linker.all.iter().enumerate() {
            for (identity, maker) in candidate.names.made.iter().filter(|_| !candidate.is_excluded)
            {
                if let Some(namesakes) = by_key.get_mut(&identity.key) {
                    namesakes.all.push(Made { unit, identity, maker });
                }
            }
            let (unit, stage) = (&candidate.unit, config.stage_of(&candidate.unit));
            let mut words = words(unit.alias().as_ref().unwrap_or(&unit.id).as_str());
            words.sort();
            words.dedup();
            let environment = environment_of(unit, stage.map(|stage| stage.name.as_str()))
                .or_else(|| counterparts.is_live(unit).then_some(PRODUCTION));
            whereabouts.push(Whereabouts {
                words,
                environment,
                is_beside_production: environment.is_none()
                    && counterparts.is_beside_production(unit),
                stage: stage
                    .and_then(|own| config.stages.iter().position(|it| it.name == own.name)),
            });
        }
        for Namesakes { all, by_word } in by_key.values_mut() {
            for made in all.iter().filter(|_| all.len() > MAX_COMPARED) {
                let of_unit = whereabouts[made.unit].words.iter().map(String::as_str);
                for word in of_unit.chain(made.identity.known_place()) {
                    by_word.entry(word.to_owned()).or_default().push(*made);
                }
            }
        }
        Self { by_key, whereabouts }
    }

    /// The objects that are worth comparing with what the unit `reader` looks up.
    fn near(&self, reader: usize, wanted: &Identity) -> &[Made<'a>] {
        let Some(namesakes) = self.by_key.get(&wanted.key) else { return &[] };
        if namesakes.by_word.is_empty() {
            return &namesakes.all;
        }
        let rarest = |words: &mut dyn Iterator<Item = &str>| {
            let lists = words.filter_map(|word| namesakes.by_word.get(word));
            lists.filter(|list| list.len() <= MAX_COMPARED).min_by_key(|list| list.len())
        };
        let mut of_unit = self.whereabouts[reader].words.iter().map(String::as_str);
        let found = rarest(&mut wanted.known_place()).or_else(|| rarest(&mut of_unit));
        found.map_or(&[], Vec::as_slice)
    }
}

impl Links<'_> {
    /// `reader` is the unit's own position.
    pub(super) fn lookups(&self, makers: &Makers, reader: usize) -> Vec<LookupEdge> {
        let mut edges = Vec::new();
        for (wanted, lookup) in &self.own.names.looked_up {
            let mut found = makers.near(reader, wanted).to_vec();
            found.retain(|made| wanted.finds(made.identity));
            if found.iter().any(|made| made.unit == reader) {
                continue;
            }
            found.retain(|made| self.may_read_from(makers, reader, made));
            let nearness = |made: &Made| self.nearness(makers, reader, wanted, made);
            let nearest = found.iter().map(nearness).max();
            found.retain(|made| Some(nearness(made)) == nearest && !self.is_cut(made.unit));
            found.dedup_by_key(|made| (made.unit, made.maker.address.clone()));
            let units = found.chunk_by(|one, other| one.unit == other.unit).count();
            if units > MAX_CANDIDATES {
                continue;
            }
            let ambiguous = if finds_many(&lookup.data_type) { units > 1 } else { found.len() > 1 };
            for made in found {
                let upstream = &self.linker.unit(made.unit).id;
                let edge = Edge::new(upstream, EdgeKind::After, EdgeSource::Lookup, &lookup.at);
                let edge = Edge { ambiguous, ..edge };
                edges.push(LookupEdge { edge, lookup: lookup.clone(), maker: made.maker.clone() });
            }
        }
        edges.sort_by(|a, b| (&a.edge.upstream, &a.edge.at).cmp(&(&b.edge.upstream, &b.edge.at)));
        edges
    }

    /// Whether the maker may be in the reader's own environment, or serve it.
    fn may_read_from(&self, makers: &Makers, reader: usize, made: &Made) -> bool {
        let (ours, theirs) = (&makers.whereabouts[reader], &makers.whereabouts[made.unit]);
        if ours.stage.is_some() && theirs.stage > ours.stage {
            return false;
        }
        let (own, other) = (&self.own.unit, self.linker.unit(made.unit));
        let is_twin = |unit: &usize| self.linker.unit(*unit).variant == own.variant;
        let has_twin = own.variant.is_some() && self.linker.by_dir[&other.dir].iter().any(is_twin);
        let differs =
            ours.environment.zip(theirs.environment).is_some_and(|(a, b)| are_apart(a, b));
        if (differs || ours.is_beside_production) && theirs.environment == Some(PRODUCTION) {
            return false;
        }
        if !differs && (!has_twin || other.variant == own.variant) {
            return true;
        }
        // Across environments, only a name that spells the maker's shows that it is meant.
        let texts = made.identity.known_place().chain([&*made.identity.key.name]);
        let is_theirs = |word: String| {
            if differs {
                environment_in(&word) == theirs.environment
            } else {
                theirs.words.contains(&word) && !ours.words.contains(&word)
            }
        };
        let is_same_environment = !differs && ours.environment.is_some();
        is_same_environment || texts.flat_map(words).any(is_theirs)
    }

    /// Of several makers, those for which this is greatest are meant.
    fn nearness(
        &self,
        makers: &Makers,
        reader: usize,
        wanted: &Identity,
        made: &Made,
    ) -> impl Ord + use<> {
        let (ours, theirs) = (&makers.whereabouts[reader], &makers.whereabouts[made.unit]);
        let (own, other) = (&self.own.unit, self.linker.unit(made.unit));
        let agreed =
            wanted.known_place().filter(|it| made.identity.known_place().any(|x| x == *it));
        let stores = own.state.as_ref().zip(other.state.as_ref());
        (
            ours.environment.is_some() && ours.environment == theirs.environment,
            agreed.count(),
            own.variant.is_some() && own.variant == other.variant,
            ours.stage == theirs.stage,
            (&own.env, &own.job) == (&other.env, &other.job),
            stores.is_some_and(|(ours, theirs)| ours.store == theirs.store),
            ours.words.iter().filter(|word| theirs.words.contains(word)).count(),
            !made.maker.is_guess,
        )
    }
}
