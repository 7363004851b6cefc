//! Grants as JSON, for the journal and for digests. This is a stored format: a test pins every key.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Entity, Grant, Link, Name, ObjectId, ObjectKind, Relation, Scope, all};

const NATIVE_KINDS: [(ObjectKind, &str); 10] = [
    (ObjectKind::User, "iam:user"),
    (ObjectKind::Group, "iam:group"),
    (ObjectKind::Role, "iam:role"),
    (ObjectKind::Policy, "iam:policy"),
    (ObjectKind::InstanceProfile, "iam:instance-profile"),
    (ObjectKind::MinioUser, "minio:user"),
    (ObjectKind::MinioGroup, "minio:group"),
    (ObjectKind::MinioPolicy, "minio:policy"),
    (ObjectKind::MinioBucket, "minio:bucket"),
    (ObjectKind::MinioKey, "minio:key"),
];

fn key_of(kind: ObjectKind) -> &'static str {
    NATIVE_KINDS.iter().find(|(native, _)| *native == kind).map_or(kind.noun(), |(_, key)| key)
}

fn kinds() -> impl Iterator<Item = ObjectKind> {
    let of_relation = |relation: Relation| {
        let link = relation.of("", Scope::GLOBAL).grant("").link;
        Vec::from_iter(link.ends().map(|end| end.kind))
    };
    let owned = all().iter().flat_map(|spec| &spec.owns).flat_map(move |ownership| of_relation(ownership.relation));
    NATIVE_KINDS.iter().map(|(kind, _)| *kind).chain(owned)
}

/// A link as stored words: its form, the kind and name of each end, and last an inline policy's name or a Sid.
fn words(link: &Link, spell: fn(&Name) -> String) -> Vec<String> {
    let (form, member) = match link {
        Link::Attached { .. } => ("attached", None),
        Link::Member { .. } => ("member", None),
        Link::Inline { name, .. } => ("inline", Some(spell(name))),
        Link::Document { .. } => ("document", None),
        Link::Statement { sid, .. } => ("statement", Some(spell(sid))),
    };
    let ends = link.ends().flat_map(|end| [key_of(end.kind).to_owned(), spell(&end.name)]);
    [form.to_owned()].into_iter().chain(ends).chain(member).collect()
}

fn link(words: &[&str]) -> Option<Link> {
    let entity = |key: &str, name: &str| Some(kinds().find(|kind| key_of(*kind) == key)?.named(name));
    Some(match *words {
        ["attached", a, to, b, policy] => Link::Attached { to: entity(a, to)?, policy: entity(b, policy)? },
        ["member", a, user, b, group] => Link::Member { user: entity(a, user)?, group: entity(b, group)? },
        ["inline", kind, on, name] => {
            let on: Entity = entity(kind, on)?;
            Link::Inline { name: on.kind.name(name), on }
        }
        ["document", kind, on] => Link::Document { on: entity(kind, on)? },
        ["statement", kind, on, sid] => {
            let on: Entity = entity(kind, on)?;
            Link::Statement { sid: on.kind.name(sid), on }
        }
        _ => return None,
    })
}

#[derive(Serialize, Deserialize)]
struct StoredGrant {
    link: Vec<String>,
    scope: Scope,
}

impl Serialize for Grant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let link = words(&self.link, |name| name.as_str().to_owned());
        StoredGrant { link, scope: self.scope.clone() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredGrant { link: words, scope } = StoredGrant::deserialize(deserializer)?;
        let link = link(&Vec::from_iter(words.iter().map(String::as_str)));
        Ok(Self { link: link.ok_or_else(|| D::Error::custom("an unknown kind of grant"))?, scope })
    }
}

impl Grant {
    /// A key that is the same for equal grants, in this release and every later one.
    pub fn stable_key(&self) -> String {
        serde_json::json!([words(&self.link, Name::folded), self.scope]).to_string()
    }
}

impl ObjectId {
    /// A key that is the same for equal objects, in this release and every later one.
    pub fn stable_key(&self) -> String {
        serde_json::json!([[key_of(self.entity.kind), &self.entity.name.folded()], self.scope]).to_string()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::Home;

    #[test]
    fn the_stored_form_is_fixed() {
        let account = Scope { home: Home::Account("1".to_owned()), region: None };
        let grant = Relation::InlinePolicies(ObjectKind::Role).of("App", account).grant("Own");
        assert_eq!(grant.stable_key(), r#"[["inline","iam:role","app","own"],{"home":{"account":"1"}}]"#);
        assert_eq!(grant.set().owner_id().stable_key(), r#"[["iam:role","app"],{"home":{"account":"1"}}]"#);
        for text in [
            r#"{"link":["inline","iam:role","App","Own"],"scope":{"home":{"account":"1"}}}"#,
            r#"{"link":["attached","iam:user","u","iam:policy","arn"],"scope":{"home":{"block":"b"}}}"#,
            r#"{"link":["member","minio:user","u","minio:group","g"],"scope":{"home":{"server":"s:1"}}}"#,
            r#"{"link":["document","KMS key","k"],"scope":{"home":{"unresolved":"p"},"region":"r"}}"#,
            r#"{"link":["document","resource","arn"],"scope":{"home":"global"}}"#,
            r#"{"link":["statement","bucket","b","Sid"],"scope":{"home":{"account":"1"}}}"#,
        ] {
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Grant>(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn every_kind_keeps_its_key() {
        let keys = Vec::from_iter(kinds().map(key_of).collect::<BTreeSet<_>>());
        assert_eq!(keys, Vec::from_iter(include_str!("stored_kinds.txt").lines()));
    }
}
