//! Rewrites a policy at random without changing what it means. It shares no code with the product, so that tests can
//! check the product against it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Respelling {
    /// What AWS is reported to do: new orders, lone values for lists of one, root ARNs, quoted booleans and numbers.
    AsAws,
    /// Everything that counts as spelling on all AWS services. Stock shows a diff for some of it.
    Everything,
}

/// The policy in a random spelling. A text that is not a JSON object comes back unchanged.
pub fn respell(text: &str, how: Respelling, random: &mut Rng) -> String {
    let Ok(Value::Object(mut document)) = serde_json::from_str(text) else { return text.to_owned() };
    let mut speller = Speller { wild: how == Respelling::Everything, random };
    if let Some(statements) = document.get_mut("Statement") {
        let respelled = items(statements).into_iter().map(|statement| speller.statement(statement)).collect();
        *statements = speller.list(respelled, speller.wild);
    }
    if speller.sometimes() {
        document.entry("Version").or_insert("2008-10-17".into());
    }
    let document = speller.object(document);
    let text = if speller.random.bool() { format!("{document:#}") } else { document.to_string() };
    if speller.sometimes() { text.replace('/', "\\/").replace('\n', "\r\n") } else { text }
}

fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_else(|| vec![value.clone()])
}

struct Speller<'a> {
    wild: bool,
    random: &'a mut Rng,
}

impl Speller<'_> {
    fn sometimes(&mut self) -> bool {
        self.wild && self.random.u8(..3) == 0
    }

    fn object(&mut self, members: Map<String, Value>) -> Value {
        let mut members: Vec<_> = members.into_iter().collect();
        self.random.shuffle(&mut members);
        Value::Object(members.into_iter().collect())
    }

    fn list(&mut self, mut items: Vec<Value>, may_be_lone: bool) -> Value {
        if !items.is_empty() && self.sometimes() {
            items.push(items[self.random.usize(..items.len())].clone());
        }
        self.random.shuffle(&mut items);
        if items.len() == 1 && may_be_lone && !self.sometimes() { items.remove(0) } else { Value::Array(items) }
    }

    fn values(&mut self, values: &Value, respell: impl Fn(&mut Self, Value) -> Value) -> Value {
        let respelled = items(values).into_iter().map(|value| respell(self, value)).collect();
        self.list(respelled, true)
    }

    fn any_case(&mut self, text: &str) -> String {
        match self.sometimes() {
            true if self.random.bool() => text.to_ascii_uppercase(),
            true => text.to_ascii_lowercase(),
            false => text.to_owned(),
        }
    }

    fn statement(&mut self, statement: Value) -> Value {
        let Value::Object(mut members) = statement else { return statement };
        for (key, value) in &mut members {
            *value = match (key.as_str(), &*value) {
                ("Action" | "NotAction", _) => self.values(value, |speller, action| {
                    action.as_str().map_or(action.clone(), |text| speller.any_case(text).into())
                }),
                ("Resource" | "NotResource", _) => self.values(value, |_, resource| resource),
                ("Principal" | "NotPrincipal", Value::Object(by_type)) => self.principals(by_type),
                ("Condition", Value::Object(by_operator)) => {
                    let operators =
                        by_operator.iter().map(|(operator, tests)| (operator.clone(), self.tests(tests))).collect();
                    self.object(operators)
                }
                _ => continue,
            };
        }
        for (key, nothing) in [("Sid", json!("")), ("Condition", json!({}))] {
            if self.sometimes() {
                members.entry(key).or_insert(nothing);
            }
        }
        self.object(members)
    }

    fn principals(&mut self, by_type: &Map<String, Value>) -> Value {
        let as_root = |_: &mut Self, principal: Value| match principal.as_str() {
            Some(id) if id.len() == 12 && id.parse::<u64>().is_ok() => format!("arn:aws:iam::{id}:root").into(),
            _ => principal,
        };
        let respell = |(kind, ids): (&String, &Value)| {
            (kind.clone(), if kind == "AWS" { self.values(ids, as_root) } else { self.values(ids, |_, id| id) })
        };
        let respelled = by_type.iter().map(respell).collect();
        self.object(respelled)
    }

    fn tests(&mut self, tests: &Value) -> Value {
        let Some(by_key) = tests.as_object() else { return tests.clone() };
        let quote = |_: &mut Self, value: Value| {
            if value.is_boolean() || value.is_number() { value.to_string().into() } else { value }
        };
        let respelled = by_key.iter().map(|(key, values)| (self.any_case(key), self.values(values, quote))).collect();
        self.object(respelled)
    }
}
