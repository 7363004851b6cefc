//! A policy taken apart into its statements, each kept as its author wrote it.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use serde_json::value::RawValue;
use steadyiam_policy::access::{Answer, compare};
use steadyiam_policy::{Policy, Service};

const STATEMENT: &str = "Statement";
const VERSION: &str = "Version";
const NO_POLICY_CHANGES: &str =
    r#"{"Statement":{"Effect":"Deny","Principal":"*","Action":"kms:PutKeyPolicy","Resource":"*"}}"#;

#[derive(Clone, Default)]
pub struct Statements {
    /// The other members of the document, such as `Id`, as JSON.
    head: BTreeMap<String, String>,
    pub list: Vec<Statement>,
}

#[derive(Clone)]
pub struct Statement {
    /// Empty if it has none.
    pub sid: String,
    /// The statement has `${`, which only Version 2012-10-17 reads as a variable.
    pub has_variable: bool,
    json: String,
}

impl Statement {
    /// A policy of just this statement, less its Sid.
    pub fn without_sid(&self) -> String {
        let mut members: serde_json::Map<String, Json> = serde_json::from_str(&self.json).unwrap_or_default();
        members.remove("Sid");
        serde_json::json!({STATEMENT: members}).to_string()
    }
}

impl Statements {
    /// `None` unless `text` is a policy whose statements are all objects.
    pub fn parse(text: &str) -> Option<Self> {
        let compact = Policy::parse(text).ok()?.for_sending();
        let mut head: BTreeMap<String, &RawValue> = serde_json::from_str(&compact).ok()?;
        let list: Vec<&RawValue> = serde_json::from_str(head.remove(STATEMENT)?.get()).ok()?;
        let statement = |raw: &RawValue| {
            let parsed = serde_json::from_str::<Json>(raw.get()).ok().filter(Json::is_object)?;
            let sid = parsed["Sid"].as_str().unwrap_or_default().to_owned();
            Some(Statement { sid, has_variable: parsed.to_string().contains("${"), json: raw.get().to_owned() })
        };
        Some(Self {
            head: head.into_iter().map(|(name, raw)| (name, raw.get().to_owned())).collect(),
            list: list.into_iter().map(statement).collect::<Option<_>>()?,
        })
    }

    pub fn version(&self) -> Option<String> {
        serde_json::from_str(self.head.get(VERSION)?).ok()
    }

    pub fn set_version(&mut self, version: Option<&str>) {
        self.head.remove(VERSION);
        self.head.extend(version.map(|version| (VERSION.to_owned(), Json::from(version).to_string())));
    }

    /// The same document with only the statements whose Sid `is_kept`.
    pub fn filtered(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self { head: self.head.clone(), list: self.list.iter().filter(|one| is_kept(&one.sid)).cloned().collect() }
    }

    /// For each Sid, a policy of just the statements that have it.
    pub fn by_sid(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::<&str, Self>::new();
        for statement in &self.list {
            let own = all.entry(&statement.sid).or_default();
            own.set_version(self.version().as_deref());
            own.list.push(statement.clone());
        }
        all.into_iter().map(|(sid, own)| (sid.to_owned(), own.text())).collect()
    }

    /// Whether these statements, as a KMS key's policy, certainly allow nobody `kms:PutKeyPolicy`.
    pub fn locks_key_out(&self) -> bool {
        let mut denied = self.clone();
        denied.list.extend(Self::parse(NO_POLICY_CHANGES).unwrap_or_default().list);
        let (Ok(denied), Ok(policy)) = (Policy::parse(&denied.text()), Policy::parse(&self.text())) else {
            return false;
        };
        matches!(compare(&denied, &policy, Service::Kms).gained, Answer::No)
    }

    pub fn text(&self) -> String {
        let (version, rest): (Vec<_>, Vec<_>) = self.head.iter().partition(|(name, _)| *name == VERSION);
        let member = |(name, json): (&String, &String)| format!("{}:{json},", Json::from(name.as_str()));
        let head = String::from_iter(version.into_iter().chain(rest).map(member));
        let list = Vec::from_iter(self.list.iter().map(|one| one.json.as_str())).join(",");
        format!(r#"{{{head}"{STATEMENT}":[{list}]}}"#)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_keeps_its_escapes_its_digits_and_its_order() {
        let statement = r#"{"Sid":"a","Z":"\u2603","Condition":{"NumericEquals":{"k":1.50}}}"#;
        let all = Statements::parse(&format!(r#"{{ "Id": "i", "Statement": {statement}, "Version": "v" }}"#)).unwrap();
        assert_eq!(all.text(), format!(r#"{{"Version":"v","Id":"i","Statement":[{statement}]}}"#));
        assert_eq!(all.by_sid()["a"], format!(r#"{{"Version":"v","Statement":[{statement}]}}"#));
        for text in ["", "{}", "[]", r#"{"Statement":["a"]}"#, r#"{"statement":[]}"#] {
            assert!(Statements::parse(text).is_none(), "{text}");
        }
    }
}
