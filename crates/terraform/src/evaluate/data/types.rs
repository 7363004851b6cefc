//! The language's types, and how it unifies the types of several values into one.

use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DataType {
    /// `any`, and the type of a bare `null`.
    Any,
    /// The CLI knows the type, and we do not.
    Unsure,
    Bool,
    Number,
    String,
    List(Rc<DataType>),
    Set(Rc<DataType>),
    Map(Rc<DataType>),
    Tuple(Rc<[DataType]>),
    Object(Rc<BTreeMap<String, DataType>>),
}

use DataType::{Any, Bool, List, Map, Number, Object, Set, String as Str, Tuple, Unsure};

impl DataType {
    fn members(&self) -> Vec<&Self> {
        match self {
            List(member) | Set(member) | Map(member) => vec![member],
            Tuple(members) => members.iter().collect(),
            Object(members) => members.values().collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn contains(&self, wanted: &Self) -> bool {
        self == wanted || self.members().into_iter().any(|member| member.contains(wanted))
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Bool | Number | Str)
    }

    /// Whether some value of this type converts to `wanted`.
    pub(crate) fn converts_to(&self, wanted: &Self) -> bool {
        let all_convert = |member: &Self| {
            let members = self.members();
            let is_mixed = || members.iter().any(|one| **one != Any) && unify(&members).is_none_or(|one| one == Any);
            members.iter().all(|one| one.converts_to(member))
                && !(*member == Any && matches!(self, Tuple(_)) && is_mixed())
        };
        match (self, wanted) {
            (Any | Unsure, _) | (_, Any | Unsure) | (Bool | Number, Str) | (Str, Bool | Number) => true,
            (List(_) | Set(_) | Tuple(_), List(member) | Set(member)) | (Map(_) | Object(_), Map(member)) => {
                all_convert(member)
            }
            (Tuple(own), Tuple(other)) => {
                own.len() == other.len() && own.iter().zip(&**other).all(|(a, b)| a.converts_to(b))
            }
            (Object(own), Object(other)) => {
                other.iter().all(|(name, b)| own.get(name).is_some_and(|a| a.converts_to(b)))
            }
            (Map(own), Object(other)) => other.values().all(|member| own.converts_to(member)),
            _ => self == wanted,
        }
    }

    /// Of types that convert to each other, the language prefers the lowest.
    fn rank(&self) -> u8 {
        match self {
            Str | List(_) | Map(_) => 0,
            Set(_) => 1,
            Any => 3,
            _ => 2,
        }
    }
}

/// The type that all of `types` convert to. `None` if there is none.
pub(crate) fn unify(types: &[&DataType]) -> Option<DataType> {
    let first = *types.first()?;
    if types.iter().all(|one| *one == first) {
        return Some(first.clone());
    }
    if types.contains(&&Unsure) {
        return Some(if types.contains(&&Str) { Str } else { Unsure });
    }
    let typed = Vec::from_iter(types.iter().copied().filter(|one| **one != Any));
    let all = |is: fn(&DataType) -> bool| typed.iter().all(|one| is(one));
    let is_one_kind = typed.iter().all(|one| std::mem::discriminant(*one) == std::mem::discriminant(typed[0]));
    if typed.len() < types.len() && !all(DataType::is_primitive) {
        return Some(if is_one_kind { Any } else { Unsure });
    }
    let of_members = |types: &[&DataType]| unify(&Vec::from_iter(types.iter().flat_map(|one| one.members())));
    let found = match typed[0] {
        List(_) if is_one_kind => List(of_members(types)?.into()),
        Set(_) if is_one_kind => Set(of_members(types)?.into()),
        Map(_) if is_one_kind => Map(of_members(types)?.into()),
        Tuple(members) if is_one_kind && typed.iter().all(|one| one.members().len() == members.len()) => {
            Tuple(by_position(types)?.into())
        }
        Tuple(_) if is_one_kind => List(of_members(types)?.into()),
        Object(members) if typed.iter().all(|one| matches!(one, Object(other) if other.keys().eq(members.keys()))) => {
            Object(Rc::new(members.keys().cloned().zip(by_position(types)?).collect()))
        }
        Object(_) if is_one_kind => Map(of_members(types)?.into()),
        _ => return mixed(&typed),
    };
    types.iter().all(|one| one.converts_to(&found)).then_some(found)
}

fn by_position(types: &[&DataType]) -> Option<Vec<DataType>> {
    let members = Vec::from_iter(types.iter().map(|one| one.members()));
    (0..members[0].len()).map(|at| unify(&Vec::from_iter(members.iter().map(|all| all[at])))).collect()
}

/// [`unify`] for types of several kinds, such as a tuple and a list.
fn mixed(types: &[&DataType]) -> Option<DataType> {
    let (literal, others): (Vec<&DataType>, Vec<_>) = types.iter().partition(|one| matches!(one, Tuple(_) | Object(_)));
    let collection = if types.iter().all(|one| matches!(one, List(_) | Tuple(_))) {
        Some(List as fn(_) -> _)
    } else {
        types.iter().all(|one| matches!(one, Map(_) | Object(_))).then_some(Map as fn(_) -> _)
    };
    // Tuples first become one list, and objects one map.
    let member = || unify(&Vec::from_iter(literal.iter().flat_map(|one| one.members())));
    let joined = collection.and_then(|collection| {
        let as_one: DataType = collection(member()?.into());
        literal.iter().all(|one| one.converts_to(&as_one)).then(|| unify(&[&others[..], &[&as_one]].concat()))?
    });
    if joined.is_some() {
        return joined;
    }
    let mut fitting = Vec::from_iter(types.iter().filter(|wanted| types.iter().all(|one| one.converts_to(wanted))));
    fitting.sort_by_key(|one| one.rank());
    let best = **fitting.first()?;
    let is_tied = fitting.iter().any(|other| other.rank() == best.rank() && **other != best);
    Some(if is_tied { Unsure } else { best.clone() })
}
