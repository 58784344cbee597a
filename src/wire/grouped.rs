//! Stores a map as groups of units that have one value, since a wide change gives many the same.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::UnitId;

#[derive(Serialize, Deserialize)]
struct Group<Id, T> {
    ids: Vec<Id>,
    state: T,
}

pub fn serialize<T: Serialize + Eq + Hash, S: Serializer>(
    map: &BTreeMap<UnitId, T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (id, state) in map {
        groups.entry(state).or_default().push(id);
    }
    serializer.collect_seq(groups.into_iter().map(|(state, ids)| Group { ids, state }))
}

pub fn deserialize<'de, T: Deserialize<'de> + Clone, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<UnitId, T>, D::Error> {
    let mut map = BTreeMap::new();
    for Group { ids, state } in Vec::<Group<UnitId, T>>::deserialize(deserializer)? {
        map.extend(ids.into_iter().map(|id| (id, state.clone())));
    }
    Ok(map)
}
