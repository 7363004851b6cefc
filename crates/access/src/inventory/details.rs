//! Reads the output of `aws iam get-account-authorization-details` into an inventory.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value as Json;
use steadyiam_catalog::ObjectKind::{self, Group, Policy, Role, User};
use steadyiam_catalog::implied::Implied;
use steadyiam_catalog::{Home, ObjectId, Relation, Scope, Site, Style};
use steadyiam_policy::{Arn, Service};

use super::facts::{Declared, Facts, Listing};
use super::{Fate, Inventory, Record};
use crate::document::Document;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Details {
    user_detail_list: Vec<Entity>,
    group_detail_list: Vec<Entity>,
    role_detail_list: Vec<Entity>,
    policies: Vec<Entity>,
    is_truncated: bool,
    next_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entity {
    arn: String,
    #[serde(alias = "UserPolicyList", alias = "GroupPolicyList", alias = "RolePolicyList")]
    inline: Vec<Inline>,
    attached_managed_policies: Vec<Json>,
    group_list: Vec<String>,
    permissions_boundary: Json,
    assume_role_policy_document: Json,
    tags: Vec<Json>,
    attachment_count: Option<usize>,
    policy_version_list: Vec<Json>,
    instance_profile_list: Vec<Json>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Inline {
    policy_name: String,
    policy_document: Json,
}

/// The accounts that the authorisation details are about. Empty if `text` is something else.
pub fn accounts_in_details(text: &str) -> BTreeSet<String> {
    let details: Details = serde_json::from_str(text).unwrap_or_default();
    let all = [details.user_detail_list, details.group_detail_list, details.role_detail_list, details.policies];
    all.iter().flatten().filter_map(|entity| Arn::parse(&entity.arn)?.account_id()).map(str::to_owned).collect()
}

impl Inventory {
    /// Adds the users, groups, roles and policies in `text`. The error says what is wrong with it.
    pub fn add_details(&mut self, text: &str) -> Result<(), &'static str> {
        // serde's own message is dropped, since it can quote a value.
        let details: Details =
            serde_json::from_str(text).map_err(|_| "its lists have another form than the AWS CLI prints")?;
        if details.is_truncated || details.next_token.is_some() {
            return Err("it is only one page of them");
        }
        let Details { user_detail_list, group_detail_list, role_detail_list, policies, .. } = details;
        for (kind, all) in
            [(User, user_detail_list), (Group, group_detail_list), (Role, role_detail_list), (Policy, policies)]
        {
            for entity in all {
                let record = self.record_of(kind, &entity).ok_or("an entry has no ARN")?;
                self.records.push(record);
            }
        }
        Ok(())
    }

    /// Reads a policy in either form: the AWS CLI prints it as JSON, and the API percent-encodes it.
    fn printed(&self, document: &Json, service: Service) -> Rc<Document> {
        let encoded = document.as_str().map(|text| percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        let plain = document.as_str().filter(|text| text.trim_start().starts_with('{')).map(Into::into);
        self.pool.document(&plain.or(encoded).unwrap_or_else(|| document.to_string().into()), service)
    }

    fn record_of(&self, kind: ObjectKind, entity: &Entity) -> Option<Record> {
        let arn = Arn::parse(&entity.arn)?;
        let name = arn.resource.rsplit('/').next()?;
        let home = Home::Account(arn.account.to_owned());
        let id = match kind {
            Policy => ObjectId { entity: kind.named(&entity.arn), scope: Scope::GLOBAL },
            _ => ObjectId { entity: kind.named(name), scope: Site::new(home.clone()).scope() },
        };
        let listing = |relation: Relation, members: Vec<(&str, Option<Rc<Document>>)>| {
            let set = relation.of(name, id.scope.clone());
            let members = Some(members.into_iter().map(|(name, document)| (set.grant(name), document)).collect());
            Listing { attribute: "", set, members, style: Style::Additive, is_mirror: true, outlasts_destroy: false }
        };
        let inline = entity
            .inline
            .iter()
            .map(|one| (&*one.policy_name, Some(self.printed(&one.policy_document, Service::Identity))));
        let attached =
            entity.attached_managed_policies.iter().filter_map(|one| Some((one["PolicyArn"].as_str()?, None)));
        let default = entity.policy_version_list.iter().find(|version| version["IsDefaultVersion"] == true);
        let own = match kind {
            Role => Some(self.printed(&entity.assume_role_policy_document, Service::Trust)),
            _ => default.map(|version| self.printed(&version["Document"], Service::Identity)),
        };
        let listings = vec![
            listing(Relation::InlinePolicies(kind), inline.collect()),
            listing(Relation::AttachedPolicies(kind, Policy), attached.collect()),
            listing(
                Relation::GroupsOfUser(kind, Group),
                entity.group_list.iter().map(|group| (&**group, None)).collect(),
            ),
            Listing { is_mirror: true, ..Listing::one_document("", &id, own) },
        ];
        let tag = |tag: &Json| Some((tag["Key"].as_str()?.to_ascii_lowercase(), tag["Value"].as_str()?.to_owned()));
        let declared = Some(Declared {
            id,
            name: name.to_owned(),
            arn: Some(entity.arn.clone()),
            boundary: entity.permissions_boundary["PermissionsBoundaryArn"].as_str().map(str::to_owned),
            tags: entity.tags.iter().filter_map(tag).collect(),
            attachment_count: entity.attachment_count.filter(|_| arn.account_id().is_some()),
        });
        let others = entity.policy_version_list.iter().filter(|version| version["IsDefaultVersion"] != true);
        let stored_versions =
            others.map(|version| (entity.arn.clone(), self.printed(&version["Document"], Service::Identity))).collect();
        let profiles =
            entity.instance_profile_list.iter().filter_map(|profile| profile["InstanceProfileName"].as_str());
        let implied = profiles.map(|own| Implied::Profile { name: own.to_owned(), role: name.to_owned() }).collect();
        let facts = Some(Rc::new(Facts { declared, listings, implied, stored_versions, ..Facts::default() }));
        Some(Record {
            address: "".into(),
            home,
            partition: arn.partition.into(),
            fate: Fate::Kept,
            is_sensitive: false,
            is_by_steadyiam: false,
            is_imported: false,
            has_drifted: false,
            facts: [facts.clone(), facts.clone(), facts],
        })
    }
}
