//! Policy documents, and the ways in which principals and resources hold them.
//!
//! Each distinct text is one [`Document`], shared by all who hold it and parsed when it is first asked about.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value as Json;
use steadyiam_policy::access::Request;
use steadyiam_policy::access::layered::{Layer, applying, flaw};
use steadyiam_policy::{Policy, Service, fingerprint};

/// Marks a value that is not known, such as one known only after apply. The reason or a placeholder follows it.
pub const UNKNOWN_MARK: char = '\u{fdd0}';

/// A kind of condition whose removal is always a finding, whatever else changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Safeguard {
    ExternalId,
    SecondFactor,
    /// The account or resource on whose behalf a service calls, as in `aws:SourceArn`.
    Source,
}

impl Safeguard {
    pub(crate) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::ExternalId => &["sts:externalid"],
            Self::SecondFactor => &["aws:multifactorauthpresent", "aws:multifactorauthage"],
            Self::Source => &["aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "aws:sourceorgid"],
        }
    }
}

pub(crate) struct Document {
    pub(crate) text: Rc<str>,
    pub(crate) service: Service,
    pub(crate) is_sensitive: Cell<bool>,
    /// Parsed on first use, since most of a large estate is never asked about.
    read: OnceCell<Result<Readable, String>>,
    without_safeguard: [OnceCell<Option<Policy>>; 3],
}

/// A document that can be evaluated, with a summary that shows which searches can be skipped.
pub(crate) struct Readable {
    pub(crate) policy: Policy,
    pub(crate) allows: bool,
    pub(crate) denies: bool,
    /// The services of which an Allow may have every action. `*` stands for any.
    pub(crate) whole_services: BTreeSet<String>,
    /// The text may test who the caller is, as with `aws:PrincipalArn`, so two holders can get different answers.
    pub(crate) depends_on_caller: bool,
    has_conditions: bool,
    is_for_anyone: bool,
    pub(crate) has_principals: bool,
}

/// The resource argument that a policy or a link comes from. Findings name these as their causes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// Empty for what does not come from a resource.
    pub address: Rc<str>,
    pub attribute: &'static str,
    pub(crate) is_planned: bool,
    pub(crate) has_drifted: bool,
}

/// A policy as one principal or resource holds it.
#[derive(Clone)]
pub(crate) struct HeldPolicy {
    pub(crate) document: Rc<Document>,
    /// Such as `policy "deploy" of group "developers"`.
    pub(crate) label: Rc<str>,
    /// The argument that writes the text, and that of each link on the way to the holder, such as an attachment.
    pub(crate) origins: Vec<Rc<Origin>>,
    /// A managed policy's ARN.
    pub(crate) policy: Option<Rc<str>>,
    /// The ARN of the group through which the holder has the policy.
    pub(crate) group: Option<Rc<str>>,
}

/// A statement that bears on a request.
#[derive(Clone)]
pub struct Cited {
    pub policy: String,
    /// The statement's place in its policy, counted from 1.
    pub position: usize,
    pub allows: bool,
    /// Null if the policy is sensitive.
    pub statement: Json,
    pub address: Option<String>,
}

/// The items of a policy element, which can be a list or a single value.
pub(crate) fn listed(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Looks up a key in any case, as MinIO does. The last match wins.
pub(crate) fn member<'a>(object: &'a Json, name: &str) -> &'a Json {
    let mut members = object.as_object().into_iter().flatten();
    members.rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Json::Null, |(_, value)| value)
}

pub(crate) fn is_allow(statement: &Json) -> bool {
    member(statement, "Effect").as_str().is_some_and(|effect| effect.eq_ignore_ascii_case("Allow"))
}

fn whole_services(statement: &Json) -> impl Iterator<Item = String> {
    let actions = listed(member(statement, "Action")).iter().filter_map(Json::as_str);
    let whole = actions.filter_map(|action| match action.split_once(':').unwrap_or((action, "*")) {
        (_, name) if !name.chars().all(|c| "*?".contains(c)) => None,
        (service, _) if service.contains(['*', '?']) => Some("*".to_owned()),
        (service, _) => Some(service.to_ascii_lowercase()),
    });
    whole.chain((!member(statement, "NotAction").is_null()).then(|| "*".to_owned()))
}

impl Document {
    pub(crate) fn statements(&self) -> Vec<Json> {
        let json: Json = serde_json::from_str(&self.text).unwrap_or_default();
        listed(member(&json, "Statement")).iter().filter(|statement| !statement.is_null()).cloned().collect()
    }

    /// Parses the document, once. The error says why it cannot be evaluated.
    pub(crate) fn read(&self) -> Result<&Readable, &str> {
        let read = || {
            match self.text.strip_prefix(UNKNOWN_MARK) {
                Some(why) => return Err(why.to_owned()),
                None if self.text.contains(UNKNOWN_MARK) => {
                    return Err("part of it is known only after apply".to_owned());
                }
                None => {}
            }
            let policy = Policy::parse(&self.text).map_err(|_| "its text is not a policy document")?;
            flaw(Layer { policy: &policy, service: self.service }).map_or(Ok(()), Err)?;
            let (statements, folded) = (self.statements(), self.text.to_ascii_lowercase());
            let allows = statements.iter().filter(|statement| is_allow(statement));
            Ok(Readable {
                policy,
                allows: allows.clone().next().is_some(),
                denies: !statements.iter().all(is_allow),
                whole_services: allows.clone().flat_map(whole_services).collect(),
                depends_on_caller: ["principal", "aws:user", "\\u"].iter().any(|word| folded.contains(word)),
                is_for_anyone: allows.clone().any(|one| one["Principal"] == "*" || !one["NotPrincipal"].is_null()),
                has_principals: statements
                    .iter()
                    .any(|one| !one["Principal"].is_null() || !one["NotPrincipal"].is_null()),
                has_conditions: statements.iter().any(|statement| !member(statement, "Condition").is_null()),
            })
        };
        self.read.get_or_init(read).as_ref().map_err(String::as_str)
    }

    pub(crate) fn layer(&self) -> Option<Layer<'_>> {
        Some(Layer { policy: &self.read().ok()?.policy, service: self.service })
    }

    /// The policy with the conditions of this kind taken out of its Allows. `None` if no Allow has one.
    pub(crate) fn without(&self, safeguard: Safeguard) -> Option<Layer<'_>> {
        let loosen = || {
            self.read().ok().filter(|read| read.has_conditions)?;
            let (mut json, mut statements) = (serde_json::from_str::<Json>(&self.text).ok()?, self.statements());
            for statement in statements.iter_mut().filter(|statement| is_allow(statement)) {
                let operators = statement.get_mut("Condition").and_then(Json::as_object_mut).into_iter();
                for tests in operators.flat_map(|all| all.values_mut()).filter_map(Json::as_object_mut) {
                    tests.retain(|key, _| !safeguard.keys().contains(&key.to_ascii_lowercase().as_str()));
                }
            }
            (statements != self.statements()).then_some(())?;
            json["Statement"] = statements.into();
            Policy::parse(&json.to_string()).ok()
        };
        let policy = self.without_safeguard[safeguard as usize].get_or_init(loosen).as_ref()?;
        Some(Layer { policy, service: self.service })
    }

    /// The values that the document's conditions compare `key` with.
    pub(crate) fn values_of(&self, key: &str) -> Vec<String> {
        let statements = if self.read().is_ok_and(|read| read.has_conditions) && self.mentions(key) {
            self.statements()
        } else {
            Vec::new()
        };
        let operators =
            statements.iter().filter_map(|statement| statement["Condition"].as_object()).flat_map(|all| all.values());
        operators
            .flat_map(|tests| listed(member(tests, key)))
            .filter_map(|value| value.as_str().map(str::to_owned))
            .collect()
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.text.to_ascii_lowercase().contains(&word.to_ascii_lowercase())
    }

    /// The identity providers named as `Federated` principals.
    pub(crate) fn issuers(&self) -> Vec<&str> {
        self.read().map_or(Vec::new(), |read| read.policy.principals("Federated").into_iter().collect())
    }

    pub(crate) fn services(&self) -> Vec<&str> {
        self.read().map_or(Vec::new(), |read| read.policy.principals("Service").into_iter().collect())
    }

    /// The AWS principals that the document names, with `*` if an Allow is for anyone.
    pub(crate) fn names(&self) -> BTreeSet<&str> {
        let Ok(read) = self.read() else { return BTreeSet::new() };
        read.policy.principals("AWS").into_iter().chain(read.is_for_anyone.then_some("*")).collect()
    }
}

impl HeldPolicy {
    pub(crate) fn new(document: Rc<Document>, label: impl Into<Rc<str>>, origins: Vec<Rc<Origin>>) -> Self {
        Self { document, label: label.into(), origins, policy: None, group: None }
    }

    pub(crate) fn managed(self, arn: &str) -> Self {
        Self { policy: Some(arn.into()), ..self }
    }

    pub(crate) fn has_same_text(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.document, &other.document)
    }

    /// The same policy, held through one more link. `place` is added to its label, as in `... of group "developers"`.
    pub(crate) fn through(&self, place: &str, origins: &[Rc<Origin>]) -> Self {
        let origins = [&self.origins[..], origins].concat();
        Self { label: format!("{} of {place}", self.label).into(), origins, ..self.clone() }
    }

    /// The statements that apply to `request`, Denies first.
    pub(crate) fn cite(&self, request: &Request) -> Vec<Cited> {
        let found = self.document.layer().map_or(Vec::new(), |layer| applying(layer, request));
        let is_shown = !found.is_empty() && !self.document.is_sensitive.get();
        let statements = if is_shown { self.document.statements() } else { Vec::new() };
        let address = self.origins.first().map(|origin| origin.address.to_string()).filter(|one| !one.is_empty());
        let cited = found.iter().map(|one| Cited {
            policy: self.label.to_string(),
            position: one.position + 1,
            allows: one.allows,
            statement: statements.get(one.position).cloned().unwrap_or_default(),
            address: address.clone(),
        });
        cited.collect()
    }
}

/// The documents' addresses, sorted and without repeats, so that lists with the same texts compare equal.
pub(crate) fn documents(all: &[HeldPolicy]) -> Vec<*const Document> {
    let mut documents = Vec::from_iter(all.iter().map(|held| Rc::as_ptr(&held.document)));
    documents.sort();
    documents.dedup();
    documents
}

/// The policies of `all` whose text is not in `others`, each text once.
pub(crate) fn beyond<'a>(all: &'a [HeldPolicy], others: &[HeldPolicy]) -> Vec<&'a HeldPolicy> {
    let mut seen: HashSet<_> = others.iter().map(|held| Rc::as_ptr(&held.document)).collect();
    all.iter().filter(|held| seen.insert(Rc::as_ptr(&held.document))).collect()
}

/// A text, and the name of the service that reads it.
type Key = (Rc<str>, &'static str);

/// Keeps one document for each text, so that comparing texts is comparing pointers.
#[derive(Default)]
pub(crate) struct DocumentPool {
    documents: RefCell<HashMap<Key, Rc<Document>>>,
    /// The fingerprints of the policies that are sensitive in some resource. Another resource can mirror such a policy
    /// in another spelling, and without the mark.
    secret: RefCell<HashSet<String>>,
}

impl DocumentPool {
    pub(crate) fn document(&self, text: &str, service: Service) -> Rc<Document> {
        let text: Rc<str> = text.into();
        let new = || {
            let (is_sensitive, read, without_safeguard) = Default::default();
            Rc::new(Document { text: text.clone(), service, is_sensitive, read, without_safeguard })
        };
        self.documents.borrow_mut().entry((text.clone(), service.name())).or_insert_with(new).clone()
    }

    /// A document that cannot be evaluated, for the reason `why`.
    pub(crate) fn unknown(&self, why: &str) -> Rc<Document> {
        self.document(&format!("{UNKNOWN_MARK}{why}"), Service::Identity)
    }

    pub(crate) fn mark(&self, document: &Document) {
        document.is_sensitive.set(true);
        self.secret.borrow_mut().extend(Self::key_of(document));
    }

    fn key_of(document: &Document) -> Option<String> {
        Some(fingerprint(&Policy::parse(&document.text).ok()?, document.service))
    }

    /// Marks every other spelling of a sensitive policy.
    pub(crate) fn spread_marks(&self) {
        let secret = self.secret.take();
        for document in self.documents.borrow().values().filter(|_| !secret.is_empty()) {
            if Self::key_of(document).is_some_and(|key| secret.contains(&key)) {
                document.is_sensitive.set(true);
            }
        }
    }
}
