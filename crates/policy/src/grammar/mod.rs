//! What each place in a document is, and which of its parts mean nothing.
//!
//! Every spelling rule lives in this module. Comparison, re-spelling and the list of changes all walk a document
//! through [`Rules`], so they cannot disagree. What the grammar does not know is kept as it is, and so shows as a
//! change.

mod values;

use std::collections::{BTreeSet, HashMap};

use crate::json::{Member, Node, Value};
use crate::{Dialect, Policy, Service};
pub(crate) use values::Kind;

pub(crate) const DOCUMENT_KEYS: &[&str] = &["Version", "Id", "Statement"];
pub(crate) const STATEMENT_KEYS: &[&str] =
    &["Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition"];

/// A place in a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Document,
    Statements,
    Statement,
    Principal {
        star_is_aws_star: bool,
    },
    Condition,
    /// The keys under one condition operator.
    Tests(Kind),
    /// One value or a list of them, as a set.
    Values(Kind),
    Value(Kind),
    Unknown,
}

/// A member of an object, as the service understands it.
pub(crate) struct Entry<'a> {
    pub(crate) key: String,
    pub(crate) slot: Slot,
    pub(crate) member: &'a Member,
    /// The document means the same without this member.
    pub(crate) void: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) service: Service,
    partition: &'a str,
    api: Option<&'a str>,
}

impl<'a> Rules<'a> {
    /// If the dialect has no partition, takes the one that the policies' own ARNs agree on, or else `aws`.
    pub(crate) fn new(dialect: Dialect<'a>, policies: impl IntoIterator<Item = &'a Policy>) -> Self {
        let partition = dialect.partition.unwrap_or_else(|| {
            let mut named = BTreeSet::new();
            for policy in policies {
                policy.root.walk(&mut |node| named.extend(node.string().and_then(partition_of)));
            }
            named.first().filter(|_| named.len() == 1).copied().unwrap_or("aws")
        });
        Self { service: dialect.service, partition, api: dialect.api }
    }

    /// Whether a principal is `"*"`. On S3 `{"*": "*"}` counts too, since S3 is reported to give that back as `"*"`.
    pub(crate) fn is_star(&self, principal: &Node) -> bool {
        let is_star = |node: &Node| node.string() == Some("*");
        match principal.members() {
            Some([only]) if self.service == Service::S3 && only.name() == "*" => {
                !only.node.is_nothing() && only.node.items().iter().all(is_star)
            }
            _ => is_star(principal),
        }
    }

    /// The members of an object that the grammar knows at `slot`, or `None` for anything else.
    pub(crate) fn entries<'n>(&self, slot: Slot, node: &'n Node) -> Option<Vec<Entry<'n>>> {
        let members = node.members()?;
        let mut entries: Vec<Entry<'n>> = match slot {
            Slot::Document => members.iter().map(|member| self.document_entry(member)).collect(),
            Slot::Statement => self.statement_entries(members),
            Slot::Principal { .. } => members.iter().map(|member| self.principal_entry(member)).collect(),
            Slot::Condition => members.iter().map(|member| self.operator_entry(member)).collect(),
            Slot::Tests(kind) => members.iter().map(|member| self.test_entry(member, kind)).collect(),
            _ => return None,
        };
        if self.service.is_minio() {
            // MinIO takes the last of two equal keys. AWS refuses the document, so there both stay.
            let last: HashMap<String, usize> = entries.iter().enumerate().map(|(i, e)| (e.key.clone(), i)).collect();
            for (index, entry) in entries.iter_mut().enumerate() {
                entry.void |= last[&entry.key] != index;
            }
        } else {
            void_repeats(&mut entries);
        }
        Some(entries)
    }

    /// The member's key, in the spelling of `known` on MinIO, which matches such keys in any case.
    fn structural_key(&self, member: &Member, known: &[&str]) -> String {
        let folded = known.iter().find(|key| self.service.is_minio() && key.eq_ignore_ascii_case(member.name()));
        folded.copied().unwrap_or(member.name()).to_owned()
    }

    fn document_entry<'n>(&self, member: &'n Member) -> Entry<'n> {
        let minio = self.service.is_minio();
        let key = self.structural_key(member, DOCUMENT_KEYS);
        let text = label(&member.node);
        let (slot, void) = match key.as_str() {
            "Version" => (Slot::Value(Kind::Plain), text == Some("") || (!minio && text == Some("2008-10-17"))),
            "Id" => (Slot::Value(Kind::Plain), text == Some("")),
            "Statement" => (Slot::Statements, !minio && member.node.is_nothing()),
            _ => (Slot::Unknown, minio),
        };
        Entry { key, slot, member, void }
    }

    fn statement_entries<'n>(&self, members: &'n [Member]) -> Vec<Entry<'n>> {
        let keys: Vec<String> = members.iter().map(|member| self.structural_key(member, STATEMENT_KEYS)).collect();
        let is_allow = |effect: &str| self.value(Kind::Effect, effect) == "Allow";
        let allows =
            members.iter().any(|member| member.name() == "Effect" && member.node.string().is_some_and(is_allow));
        let star_is_aws_star = match self.service {
            Service::S3 | Service::Kms => allows,
            service => service == Service::MinioBucket,
        };
        let entry = |(key, member): (String, &'n Member)| {
            let node = &member.node;
            let (slot, void) = match key.as_str() {
                "Sid" => (Slot::Value(Kind::Plain), label(node) == Some("")),
                "Effect" => (Slot::Value(Kind::Effect), false),
                "Principal" => (Slot::Principal { star_is_aws_star }, self.service == Service::MinioIdentity),
                "NotPrincipal" => (Slot::Principal { star_is_aws_star: false }, false),
                "Action" | "NotAction" => (Slot::Values(Kind::Action), false),
                "Resource" => (Slot::Values(Kind::Resource), self.service.is_minio() && node.items().is_empty()),
                "NotResource" => (Slot::Values(Kind::Resource), false),
                "Condition" => {
                    (Slot::Condition, self.entries(Slot::Condition, node).is_some_and(|all| all.iter().all(|e| e.void)))
                }
                _ => (Slot::Unknown, false),
            };
            let void = void || (!self.service.is_minio() && self.is_as_if_absent(&key, node, members));
            Entry { key, slot, member, void }
        };
        keys.into_iter().zip(members).map(entry).collect()
    }

    /// Whether an AWS statement with these `members` means the same without `key`.
    ///
    /// An empty element often does not: `NotAction: []` alone matches every action, an ECR statement without `Resource`
    /// is about its repository, and a control policy's statement without `Principal` is about everyone.
    fn is_as_if_absent(&self, key: &str, node: &Node, members: &[Member]) -> bool {
        let given = |key: &str| members.iter().find(|member| member.name() == key && !member.node.is_null());
        let lists = |key: &str| given(key).is_some_and(|member| !member.node.is_nothing());
        match key {
            // A service refuses a null, or reads it as absent.
            _ if node.is_null() => STATEMENT_KEYS.contains(&key),
            "Action" => node.is_nothing() && given("NotAction").is_none(),
            "Resource" => self.service == Service::Kms && node.is_nothing() && given("NotResource").is_none(),
            "Principal" => self.service.needs_principal() && node.names_nobody() && given("NotPrincipal").is_none(),
            "NotAction" => node.is_nothing() && lists("Action"),
            "NotResource" => node.is_nothing() && lists("Resource"),
            "NotPrincipal" => node.names_nobody() && given("Principal").is_some_and(|other| !other.node.names_nobody()),
            _ => false,
        }
    }

    fn principal_entry<'n>(&self, member: &'n Member) -> Entry<'n> {
        let key = self.structural_key(member, &["AWS"]);
        let kind = if key == "AWS" { Kind::AwsPrincipal } else { Kind::Plain };
        Entry { key, slot: Slot::Values(kind), member, void: !self.service.is_minio() && member.node.is_nothing() }
    }

    fn operator_entry<'n>(&self, member: &'n Member) -> Entry<'n> {
        let no_keys = matches!(&member.node.value, Value::Object(tests) if tests.is_empty());
        let slot = Slot::Tests(Kind::under_operator(member.name()));
        Entry { key: member.name().to_owned(), slot, member, void: self.service.is_minio() && no_keys }
    }

    fn test_entry<'n>(&self, member: &'n Member, kind: Kind) -> Entry<'n> {
        let key = if self.service.is_minio() { member.name().to_owned() } else { member.name().to_ascii_lowercase() };
        Entry { key, slot: Slot::Values(kind), member, void: false }
    }
}

/// The text of a `Version`, `Id` or `Sid`. A null stands for the empty string.
fn label(node: &Node) -> Option<&str> {
    node.string().or(node.is_null().then_some(""))
}

/// On AWS, a member that repeats an earlier one letter for letter means nothing. Any other repeat counts, even an empty
/// one, since some readers take the last.
fn void_repeats(entries: &mut [Entry<'_>]) {
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (index, entry) in entries.iter().enumerate() {
        by_name.entry(entry.member.name()).or_default().push(index);
    }
    for places in by_name.values().filter(|places| places.len() > 1) {
        let first = entries[places[0]].member.node.compact();
        let are_copies = places.iter().all(|index| entries[*index].member.node.compact() == first);
        places.iter().skip(are_copies.into()).for_each(|index| entries[*index].void = are_copies);
    }
}

fn partition_of(text: &str) -> Option<&str> {
    let partition = crate::Arn::parse(text)?.partition;
    (partition.starts_with("aws") && !partition.contains(['*', '?'])).then_some(partition)
}
