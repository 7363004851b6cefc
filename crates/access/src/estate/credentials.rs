//! The ways to act as a principal: access keys, passwords, whatever gets a role's credentials, and the first role of a
//! new member account.

use std::rc::Rc;

use steadyiam_catalog::ObjectKind::{self, MinioKey};
use steadyiam_catalog::implied::Implied;
use steadyiam_catalog::{Home, Link, ObjectId, Site};
use steadyiam_policy::Service;

use super::builder::{Builder, id_in};
use super::principals::Principal;
use crate::document::{HeldPolicy, Origin};
use crate::inventory::{Moment, Record};

pub(crate) struct Credential {
    /// Whatever gets a role's credentials this way, such as "instances". `None` for a user's key or password.
    pub(crate) bearer: Option<&'static str>,
    /// For a MinIO key, the key as a principal.
    pub(crate) key: Option<ObjectId>,
    pub(crate) origin: Rc<Origin>,
}

impl Builder<'_> {
    /// Whoever has an identity provider's new signing key can assume the roles that trust it.
    fn add_signers(&mut self, issuer: &str, record: &Record) {
        for (grant, holding) in &self.holdings {
            let is_trusting = holding.document.as_ref().is_some_and(|trust| trust.mentions(issuer));
            if is_trusting
                && grant.link.subject().kind == ObjectKind::Role
                && matches!(grant.link, Link::Document { .. })
            {
                let role = ObjectId { entity: grant.link.subject().clone(), scope: grant.scope.clone() };
                let bearer = Some("whoever has an identity provider's new signing key");
                self.estate
                    .credentials
                    .insert((role, issuer.to_owned()), Credential { bearer, key: None, origin: record.origin("") });
            }
        }
    }

    pub(super) fn add_credentials(&mut self) {
        for (record, implied) in self.implied() {
            match implied {
                Implied::Credential { of, id, bearer } => {
                    let (of, origin) = (id_in(record, of), record.origin(""));
                    let key = record.at(self.moment).and_then(|facts| Some(facts.declared.as_ref()?.id.clone()));
                    let key = key.filter(|key| key.entity.kind == MinioKey);
                    if let Some(key) = &key {
                        let through = self.policies_of(&of, std::slice::from_ref(&origin), &record.partition);
                        self.estate.principals.entry(key.clone()).and_modify(|key| key.identity = through);
                    } else {
                        self.principal(of.clone(), &record.partition);
                    }
                    self.estate.credentials.insert((of, id.clone()), Credential { bearer: *bearer, key, origin });
                }
                Implied::Issuer { arn, keys } if self.moment == Moment::After => {
                    let mut before = record.at(Moment::Before).into_iter().flat_map(|facts| &facts.implied);
                    if before.any(|old| matches!(old, Implied::Issuer { keys: old, .. } if old != keys)) {
                        self.add_signers(arn, record);
                    }
                }
                Implied::AdministratorRole { account, name } => {
                    let scope = Site::new(Home::Account(account.clone())).scope();
                    let id = ObjectId { entity: ObjectKind::Role.named(name), scope };
                    let arn = format!("arn:{}:iam::aws:policy/AdministratorAccess", record.partition);
                    let Ok((document, _)) = self.inventory.outside_text(&arn, Service::Identity) else { continue };
                    let label = "the policy that a new member account's first role gets";
                    let identity = vec![HeldPolicy::new(document, label, vec![record.origin("role_name")])];
                    let first = Principal {
                        identity,
                        origin: Some(record.origin("")),
                        ..Principal::new(&id, &record.partition)
                    };
                    let label = format!("{} of account {account}", first.label);
                    self.estate.principals.entry(id).or_insert(Principal { label, ..first });
                }
                _ => {}
            }
        }
    }
}
