//! [`Datum`], a value of the language, in which parts can be unknown or sensitive. Cloning one is cheap, and so is
//! asking for its size.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::number::Number;
use super::text::{Text, is_symbol};
use super::types::DataType;
use crate::Value;
use crate::evaluate::limits::{BYTES_PER_STEP, DEEPEST_NESTING, allow_size, past_limit};
use crate::evaluate::outcome::{Gap, Outcome, Place, Stop, invalid, unknown};

#[derive(Clone, Debug)]
pub struct Datum {
    pub(crate) form: Form,
    /// The value is sensitive. All that a marked collection holds is marked too.
    pub(crate) is_marked: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Null(DataType),
    Bool(bool),
    Number(Number),
    /// A whole number of which we know only that it is at least 1: the length of something that is not empty.
    Positive,
    Text(Text),
    Sequence(Rc<Sequence>),
    Mapping(Rc<Mapping>),
    Unknown(Gap),
}

#[derive(Clone, Debug)]
pub(crate) enum SequenceKind {
    Tuple,
    List(DataType),
    Set(DataType),
    /// A list or a set, as in a plan's JSON, which does not tell them apart.
    Untyped,
}

#[derive(Clone, Debug)]
pub(crate) enum MappingKind {
    Object,
    Map(DataType),
    Untyped,
}

/// How much is known of a sequence's order and length. A set of ARNs that are not known yet cannot be sorted, for
/// example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arrangement {
    Exact,
    /// The items are right, but their order is not known.
    Unordered,
    /// The order is not known, and some items may turn out to be equal and so become one.
    Uncounted,
}

#[derive(Debug)]
pub(crate) struct Sequence {
    pub(crate) kind: SequenceKind,
    pub(crate) items: Vec<Datum>,
    pub(crate) arrangement: Arrangement,
    summary: Summary,
}

#[derive(Debug)]
pub(crate) struct Mapping {
    pub(crate) kind: MappingKind,
    /// Keys can have symbols, but are certain to differ from each other.
    pub(crate) entries: BTreeMap<String, Datum>,
    pub(crate) has_symbolic_keys: bool,
    summary: Summary,
}

/// Totals for a value and all that it holds, kept so that asking for them needs no walk.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    bytes: usize,
    depth: usize,
    has_marks: bool,
    has_unknowns: bool,
}

impl Summary {
    fn of<'a>(members: impl Iterator<Item = (usize, &'a Datum)>) -> Outcome<Self> {
        let mut all = Self { bytes: BYTES_PER_STEP, ..Self::default() };
        for (key_bytes, member) in members {
            let one = member.summary();
            all.bytes += key_bytes + one.bytes;
            all.depth = all.depth.max(one.depth + 1);
            all.has_marks |= one.has_marks;
            all.has_unknowns |= one.has_unknowns;
        }
        allow_size(all.bytes)?;
        if all.depth > DEEPEST_NESTING { past_limit("100 levels of nesting") } else { Ok(all) }
    }
}

impl<T: Into<Form>> From<T> for Datum {
    fn from(form: T) -> Self {
        Self { form: form.into(), is_marked: false }
    }
}

macro_rules! form_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Form {
            fn from(inner: $from) -> Self {
                Self::$variant(inner.into())
            }
        }
    )*};
}
form_from!(bool => Bool, Number => Number, usize => Number, Text => Text, Gap => Unknown);

impl Sequence {
    pub(crate) fn in_order(&self) -> Outcome<&[Datum]> {
        match self.arrangement {
            Arrangement::Exact => Ok(&self.items),
            _ => unknown("it needs an order that is known only after apply"),
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        matches!(self.kind, SequenceKind::Set(_))
    }
}

impl Mapping {
    pub(crate) fn get(&self, key: &Text) -> Outcome<Option<&Datum>> {
        let found = self.entries.get(key.in_order()?);
        if found.is_none() && (self.has_symbolic_keys || key.has_symbols()) {
            for other in self.entries.keys() {
                Text::assembled(other, false)?.equals(key)?;
            }
        }
        Ok(found)
    }

    /// Whether the order of the keys is known. The language sorts them, and a symbol cannot be sorted.
    pub(crate) fn arrangement(&self) -> Arrangement {
        if self.has_symbolic_keys { Arrangement::Unordered } else { Arrangement::Exact }
    }
}

impl Datum {
    pub(crate) fn null() -> Self {
        Form::Null(DataType::Any).into()
    }

    /// A string from a text that may have symbols.
    pub(crate) fn string(text: &str) -> Outcome<Self> {
        Text::assembled(text, false).map(Self::from)
    }

    /// The items must suit `kind`.
    pub(crate) fn sequence(kind: SequenceKind, items: Vec<Self>, arrangement: Arrangement) -> Outcome<Self> {
        let summary = Summary::of(items.iter().map(|item| (0, item)))?;
        let arrangement = if items.len() < 2 { Arrangement::Exact } else { arrangement };
        Ok(Form::Sequence(Rc::new(Sequence { kind, items, arrangement, summary })).into())
    }

    pub fn tuple(items: Vec<Self>) -> Outcome<Self> {
        Self::sequence(SequenceKind::Tuple, items, Arrangement::Exact)
    }

    pub(crate) fn mapping(kind: MappingKind, entries: BTreeMap<String, Self>) -> Outcome<Self> {
        let summary = Summary::of(entries.iter().map(|(key, member)| (key.len(), member)))?;
        let symbolic = Vec::from_iter(entries.keys().filter(|key| !key.is_ascii() && key.contains(is_symbol)));
        allow_size(symbolic.len() * entries.len() * BYTES_PER_STEP)?;
        for (one, other) in symbolic.iter().flat_map(|one| entries.keys().map(move |other| (one, other))) {
            Text::assembled(one, false)?.equals(&Text::assembled(other, false)?)?;
        }
        let has_symbolic_keys = !symbolic.is_empty();
        Ok(Form::Mapping(Rc::new(Mapping { kind, entries, has_symbolic_keys, summary })).into())
    }

    pub fn object(entries: BTreeMap<String, Self>) -> Outcome<Self> {
        Self::mapping(MappingKind::Object, entries)
    }

    fn summary(&self) -> Summary {
        let leaf = Summary { bytes: BYTES_PER_STEP, ..Summary::default() };
        let summary = match &self.form {
            Form::Sequence(sequence) => sequence.summary,
            Form::Mapping(mapping) => mapping.summary,
            Form::Text(text) => Summary { bytes: leaf.bytes + text.with_symbols().len(), ..leaf },
            Form::Unknown(_) | Form::Positive => Summary { has_unknowns: true, ..leaf },
            _ => leaf,
        };
        Summary { has_marks: summary.has_marks || self.is_marked, ..summary }
    }

    /// About how much memory the value would take if it shared nothing.
    pub(crate) fn bytes(&self) -> usize {
        self.summary().bytes
    }

    /// Whether the two certainly have no type in common. A primitive, a sequence and a mapping never convert to each
    /// other, whatever else is not known of their types.
    pub(crate) fn cannot_share_type(&self, other: &Self) -> bool {
        let family = |datum: &Self| match datum.form {
            Form::Null(_) | Form::Unknown(_) => None,
            Form::Sequence(_) => Some("sequence"),
            Form::Mapping(_) => Some("mapping"),
            _ => Some("primitive"),
        };
        family(self).zip(family(other)).is_some_and(|(one, other)| one != other)
    }

    /// What it costs to find the value's type. A list, set or map stores its type, so that is free.
    pub(crate) fn bytes_of_type(&self) -> usize {
        match &self.form {
            Form::Sequence(own) if matches!(own.kind, SequenceKind::Tuple) => self.bytes(),
            Form::Mapping(own) if matches!(own.kind, MappingKind::Object) => self.bytes(),
            _ => 0,
        }
    }

    /// Gives an unknown value this place, unless it has one already.
    pub(crate) fn located(self, place: impl FnOnce() -> Option<Place>) -> Self {
        match self.form {
            Form::Unknown(gap) => Self { form: gap.at(place).into(), ..self },
            _ => self,
        }
    }

    /// Whether any part of the value is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.summary().has_marks
    }

    pub fn marked_if(self, is_sensitive: bool) -> Self {
        if !is_sensitive || self.is_marked {
            return self;
        }
        let mark = |member: &Self| member.clone().marked_if(true);
        let summary = Summary { has_marks: true, ..self.summary() };
        let form = match &self.form {
            Form::Sequence(own) => {
                let items = own.items.iter().map(mark).collect();
                Form::Sequence(Rc::new(Sequence { kind: own.kind.clone(), items, summary, ..**own }))
            }
            Form::Mapping(own) => {
                let entries = own.entries.iter().map(|(key, member)| (key.clone(), mark(member))).collect();
                Form::Mapping(Rc::new(Mapping { kind: own.kind.clone(), entries, summary, ..**own }))
            }
            _ => self.form,
        };
        Self { form, is_marked: true }
    }

    /// The value's form, or an error if that is not known. Its members may still be unknown.
    pub(crate) fn known(&self) -> Outcome<&Form> {
        match &self.form {
            Form::Unknown(gap) => Err(Stop::Unknown(gap.clone())),
            Form::Positive => unknown("it counts names that are known only after apply"),
            form => Ok(form),
        }
    }

    /// Succeeds if no part of the value is unknown, apart from symbols in its texts.
    pub fn require_known(&self) -> Outcome<()> {
        match self.known()? {
            _ if !self.summary().has_unknowns => Ok(()),
            Form::Sequence(sequence) => sequence.items.iter().try_for_each(Self::require_known),
            Form::Mapping(mapping) => mapping.entries.values().try_for_each(Self::require_known),
            _ => Ok(()),
        }
    }

    pub fn is_null(&self) -> Outcome<bool> {
        match &self.form {
            // A symbol that can be empty can be null too, so then the answer is unknown.
            Form::Text(text) => text.is_empty().map(|_| false),
            Form::Positive => Ok(false),
            _ => Ok(matches!(self.known()?, Form::Null(_))),
        }
    }

    /// The value as a string, converted as the language does.
    pub fn text(&self) -> Outcome<Text> {
        match self.known()? {
            Form::Text(text) => Ok(text.clone()),
            Form::Bool(flag) => Text::plain(&flag.to_string()),
            Form::Number(number) => Text::plain(&number.text()?),
            _ => invalid("a string is required"),
        }
    }

    pub(crate) fn number(&self) -> Outcome<Number> {
        match self.known()? {
            Form::Number(number) => Ok(*number),
            Form::Text(text) => Number::parse(text.known()?),
            _ => invalid("a number is required"),
        }
    }

    pub fn flag(&self) -> Outcome<bool> {
        match self.known()? {
            Form::Bool(flag) => Ok(*flag),
            Form::Text(text) if ["true", "1"].contains(&text.known()?) => Ok(true),
            Form::Text(text) if ["false", "0"].contains(&text.known()?) => Ok(false),
            _ => invalid("a bool is required"),
        }
    }

    pub(crate) fn as_sequence(&self) -> Outcome<&Sequence> {
        if let Form::Sequence(sequence) = self.known()? { Ok(sequence) } else { invalid("a list is required") }
    }

    pub(crate) fn as_mapping(&self) -> Outcome<&Mapping> {
        if let Form::Mapping(mapping) = self.known()? { Ok(mapping) } else { invalid("a map is required") }
    }

    /// The items of a list or set. Their order may be wrong, and some may turn out to be equal.
    pub fn items(&self) -> Outcome<&[Self]> {
        Ok(&self.as_sequence()?.items)
    }

    pub fn ordered_items(&self) -> Outcome<&[Self]> {
        self.as_sequence()?.in_order()
    }

    /// The member of a map or object. Null if there is none.
    pub fn member(&self, name: &str) -> Outcome<Self> {
        Ok(self.as_mapping()?.entries.get(name).cloned().unwrap_or_else(Self::null))
    }

    /// Whether the order of some part is not known.
    pub fn is_loose(&self) -> bool {
        match &self.form {
            Form::Text(text) => text.is_loose(),
            Form::Sequence(own) => own.arrangement != Arrangement::Exact || own.items.iter().any(Self::is_loose),
            Form::Mapping(own) => own.has_symbolic_keys || own.entries.values().any(Self::is_loose),
            _ => false,
        }
    }

    pub(crate) fn data_type(&self) -> DataType {
        match &self.form {
            Form::Null(data_type) => data_type.clone(),
            Form::Bool(_) => DataType::Bool,
            Form::Number(_) | Form::Positive => DataType::Number,
            Form::Text(_) => DataType::String,
            Form::Sequence(own) => match &own.kind {
                SequenceKind::Tuple if own.arrangement != Arrangement::Uncounted => {
                    DataType::Tuple(own.items.iter().map(Self::data_type).collect())
                }
                SequenceKind::List(member) => DataType::List(member.clone().into()),
                SequenceKind::Set(member) => DataType::Set(member.clone().into()),
                _ => DataType::Unsure,
            },
            Form::Mapping(own) => match &own.kind {
                MappingKind::Object => DataType::Object(Rc::new(
                    own.entries.iter().map(|(key, one)| (key.clone(), one.data_type())).collect(),
                )),
                MappingKind::Map(member) => DataType::Map(member.clone().into()),
                MappingKind::Untyped => DataType::Unsure,
            },
            Form::Unknown(_) => DataType::Unsure,
        }
    }

    /// The value as a provider gets it, with every leaf as a string. Symbols stay in the strings.
    pub fn to_strings(&self) -> Outcome<Value> {
        Ok(match self.known()? {
            Form::Null(_) => Value::Null,
            Form::Sequence(own) => Value::List(own.items.iter().map(Self::to_strings).collect::<Outcome<_>>()?),
            Form::Mapping(own) => {
                let entries = own.entries.iter().map(|(key, member)| Ok((key.clone(), member.to_strings()?)));
                Value::Map(entries.collect::<Outcome<_>>()?)
            }
            _ => self.text()?.with_symbols().into(),
        })
    }
}
