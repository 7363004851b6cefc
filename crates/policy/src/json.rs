//! JSON as its author wrote it: order, repeated keys, escapes, the digits of numbers, and positions.
//!
//! serde_json does the reading. Each level is taken as raw slices of the input, which is what gives positions.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::Position;

const MAX_DEPTH: usize = 32;

/// Why a text is not a policy document at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    #[error("it is empty")]
    Empty,
    #[error("it is larger than the limit of 1 MiB")]
    TooLarge,
    #[error("it is nested deeper than the limit of {MAX_DEPTH} levels, at {0}")]
    TooDeep(Position),
    #[error("it is truncated: the JSON is still open at {0}")]
    Truncated(Position),
    #[error("it is not JSON: {reason} at {position}")]
    NotJson { reason: String, position: Position },
    #[error("it is a JSON {0}, not an object")]
    NotAnObject(&'static str),
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Byte offset in the text that this node was read from.
    pub(crate) at: usize,
    pub(crate) value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    /// A number or a boolean, as written.
    Bare(String),
    String(Text),
    Array(Vec<Node>),
    Object(Vec<Member>),
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) at: usize,
    pub(crate) key: Text,
    pub(crate) node: Node,
}

#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub(crate) decoded: String,
    /// The text as written, with its quotes. IAM refuses some raw characters that it accepts as escapes, so escapes are
    /// kept.
    written: String,
}

impl Member {
    pub(crate) fn name(&self) -> &str {
        &self.key.decoded
    }

    pub(crate) fn with(&self, node: Node) -> Self {
        Self { at: self.at, key: self.key.clone(), node }
    }
}

impl Node {
    pub(crate) fn with(&self, value: Value) -> Self {
        Self { at: self.at, value }
    }

    pub(crate) fn string(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(&text.decoded),
            _ => None,
        }
    }

    /// The text of a string, number or boolean: quotes are optional in a policy.
    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Bare(text) => Some(text),
            _ => self.string(),
        }
    }

    pub(crate) fn members(&self) -> Option<&[Member]> {
        match &self.value {
            Value::Object(members) => Some(members),
            _ => None,
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.members()?.iter().find(|member| member.name() == key).map(|member| &member.node)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether this is null, or an empty list.
    pub(crate) fn is_nothing(&self) -> bool {
        self.is_null() || self.items().is_empty()
    }

    /// Whether this principal is empty, such as `{}` or `{"AWS": []}`.
    pub(crate) fn names_nobody(&self) -> bool {
        self.members().map_or(self.is_nothing(), |types| types.iter().all(|one| one.node.is_nothing()))
    }

    pub(crate) fn is_array(&self) -> bool {
        matches!(self.value, Value::Array(_))
    }

    /// The items of a list, or anything else as a list of one.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::Array(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match &self.value {
            Value::Null => "null",
            Value::Bare(text) if text == "true" || text == "false" => "boolean",
            Value::Bare(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "list",
            Value::Object(_) => "object",
        }
    }

    /// Calls `visit` on this node and on every node below it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        match &self.value {
            Value::Array(items) => items.iter().for_each(|item| item.walk(visit)),
            Value::Object(members) => members.iter().for_each(|member| member.node.walk(visit)),
            _ => {}
        }
    }

    /// The JSON without white space, and otherwise as written.
    pub(crate) fn compact(&self) -> String {
        self.render(&|text| text.written.clone())
    }

    /// The JSON without white space, with each string written by `string`.
    pub(crate) fn render(&self, string: &impl Fn(&Text) -> String) -> String {
        match &self.value {
            Value::Null => "null".to_owned(),
            Value::Bare(text) => text.clone(),
            Value::String(text) => string(text),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| item.render(string)).collect::<Vec<_>>().join(","))
            }
            Value::Object(members) => {
                let pair = |member: &Member| format!("{}:{}", string(&member.key), member.node.render(string));
                format!("{{{}}}", members.iter().map(pair).collect::<Vec<_>>().join(","))
            }
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Node, ParseError> {
    let reader = Reader { text };
    reader.node(reader.decode(text)?, 1)
}

struct Reader<'a> {
    text: &'a str,
}

impl<'a> Reader<'a> {
    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn decode<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, ParseError> {
        serde_json::from_str(part).map_err(|error| {
            let lines_before: usize =
                part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let position = Position::of(self.text, self.offset(part) + lines_before + error.column().saturating_sub(1));
            if error.is_eof() {
                return ParseError::Truncated(position);
            }
            let message = error.to_string();
            let reason = message.split(" at line ").next().unwrap_or_default().to_owned();
            ParseError::NotJson { reason, position }
        })
    }

    fn string(&self, raw: &'a RawValue) -> Result<Text, ParseError> {
        Ok(Text { decoded: self.decode(raw.get())?, written: raw.get().to_owned() })
    }

    fn node(&self, raw: &'a RawValue, depth: usize) -> Result<Node, ParseError> {
        let part = raw.get();
        let at = self.offset(part);
        let value = match part.as_bytes().first() {
            Some(b'{' | b'[') if depth > MAX_DEPTH => return Err(ParseError::TooDeep(Position::of(self.text, at))),
            Some(b'{') => {
                let member = |(key, value): (&'a RawValue, &'a RawValue)| {
                    Ok(Member {
                        at: self.offset(key.get()),
                        key: self.string(key)?,
                        node: self.node(value, depth + 1)?,
                    })
                };
                Value::Object(self.decode::<Pairs<'a>>(part)?.0.into_iter().map(member).collect::<Result<_, _>>()?)
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = self.decode(part)?;
                Value::Array(items.into_iter().map(|item| self.node(item, depth + 1)).collect::<Result<_, _>>()?)
            }
            Some(b'"') => Value::String(self.string(raw)?),
            Some(b'n') => Value::Null,
            _ => Value::Bare(part.to_owned()),
        };
        Ok(Node { at, value })
    }
}

/// An object's members in order, repeats included.
struct Pairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Pairs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Pairs(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
