//! What each place in a document is, and which of its parts mean nothing.
//!
//! Every spelling rule lives in this module. Comparison, re-spelling and the list of changes all walk a document
//! through [`Rules`], so they cannot disagree. What the grammar does not know is kept as it is, and so shows as a change.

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
    /// The document means the same without it.
    pub(crate) void: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) service: Service,
    partition: &'a str,
}

impl<'a> Rules<'a> {
    /// Without a partition, takes the one that the policies' own ARNs agree on.
    pub(crate) fn new(dialect: Dialect<'a>, policies: [&'a Policy; 2]) -> Self {
        let partition = dialect.partition.unwrap_or_else(|| {
            let mut named = BTreeSet::new();
            for policy in policies {
                policy.root.walk(&mut |node| named.extend(node.string().and_then(partition_of)));
            }
            named.first().filter(|_| named.len() == 1).copied().unwrap_or("aws")
        });
        Self { service: dialect.service, partition }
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
            // An empty member is no longer harmless where it repeats a key: some readers take the last.
            let is_repeated = |key: &str| members.iter().filter(|member| member.name() == key).nth(1).is_some();
            let repeated = ["Version", "Sid", "Condition"].map(|key| (key, is_repeated(key)));
            entries.iter_mut().for_each(|entry| entry.void &= !repeated.contains(&(entry.key.as_str(), true)));
        }
        Some(entries)
    }

    /// MinIO matches structural keys without regard to case.
    fn structural_key(&self, member: &Member, known: &[&str]) -> String {
        let folded = known.iter().find(|key| self.service.is_minio() && key.eq_ignore_ascii_case(member.name()));
        folded.copied().unwrap_or(member.name()).to_owned()
    }

    /// MinIO reads null as the empty string.
    fn label<'n>(&self, node: &'n Node) -> Option<&'n str> {
        node.string().or((self.service.is_minio() && matches!(node.value, Value::Null)).then_some(""))
    }

    fn document_entry<'n>(&self, member: &'n Member) -> Entry<'n> {
        let minio = self.service.is_minio();
        let key = self.structural_key(member, DOCUMENT_KEYS);
        let text = self.label(&member.node);
        let (slot, void) = match key.as_str() {
            "Version" => (Slot::Value(Kind::Plain), text == Some(if minio { "" } else { "2008-10-17" })),
            "Id" => (Slot::Value(Kind::Plain), minio && text == Some("")),
            "Statement" => (Slot::Statements, false),
            _ => (Slot::Unknown, minio),
        };
        Entry { key, slot, member, void }
    }

    fn statement_entries<'n>(&self, members: &'n [Member]) -> Vec<Entry<'n>> {
        let keys: Vec<String> = members.iter().map(|member| self.structural_key(member, STATEMENT_KEYS)).collect();
        let allows = members.iter().any(|member| member.name() == "Effect" && member.node.string() == Some("Allow"));
        let star_is_aws_star = match self.service {
            Service::S3 | Service::Kms => allows,
            service => service == Service::MinioBucket,
        };
        let entry = |(key, member): (String, &'n Member)| {
            let node = &member.node;
            let (slot, void) = match key.as_str() {
                "Sid" => (Slot::Value(Kind::Plain), self.label(node) == Some("")),
                "Effect" => (Slot::Value(Kind::Plain), false),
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
            Entry { key, slot, member, void }
        };
        keys.into_iter().zip(members).map(entry).collect()
    }

    fn principal_entry<'n>(&self, member: &'n Member) -> Entry<'n> {
        let key = self.structural_key(member, &["AWS"]);
        let kind = if key == "AWS" { Kind::AwsPrincipal } else { Kind::Plain };
        Entry { key, slot: Slot::Values(kind), member, void: false }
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

fn partition_of(text: &str) -> Option<&str> {
    let partition = crate::Arn::parse(text)?.partition;
    (partition.starts_with("aws") && !partition.contains(['*', '?'])).then_some(partition)
}
