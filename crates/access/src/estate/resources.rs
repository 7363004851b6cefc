//! The resources that have a policy, a grant or a public access block. A role counts too, for its trust policy.

use std::cell::OnceCell;
use std::rc::Rc;

use serde_json::json;
use steadyiam_catalog::ObjectKind::{MinioBucket, Role};
use steadyiam_catalog::implied::{Acl, BlockFlags, Implied};
use steadyiam_catalog::{Home, Link, ObjectId, Site, default_key_statement, is_stand_in_account, kinds};
use steadyiam_policy::{Arn, Service};

use super::builder::Builder;
use super::principals::Principal;
use crate::document::{HeldPolicy, Origin};
use crate::inventory::facts::FILTER;
use crate::inventory::{Fate, Moment, Record};

/// The services that have the same name in their actions as in their ARNs.
const SAME_PREFIX_SERVICES: [&str; 11] =
    ["dynamodb", "ec2", "ecr", "events", "kms", "lambda", "rds", "s3", "secretsmanager", "sns", "sqs"];
const TRUST_ACTIONS: [&str; 4] = ["sts:AssumeRole*", "sts:TagSession", "sts:SetSourceIdentity", "sts:SetContext"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResourceKind {
    /// Its trust policy must allow a request, even one from its own account.
    Role,
    /// A KMS key. Its policy must likewise allow every request.
    Key,
    Bucket,
    /// Its policy governs anonymous callers only.
    MinioBucket,
    /// Its policy only narrows what other policies allow, as a VPC endpoint's does. With no policy, nothing is
    /// narrowed.
    Filter,
    Other,
}

/// An S3 public access block.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) flags: BlockFlags,
    pub(crate) origin: Rc<Origin>,
}

#[derive(Clone)]
pub(crate) struct Resource {
    pub(crate) kind: ResourceKind,
    pub(crate) label: String,
    pub(crate) arn: Option<String>,
    pub(crate) owner: String,
    pub(crate) policies: Vec<HeldPolicy>,
    pub(crate) acls: Vec<(Acl, HeldPolicy)>,
    /// A source has the resource's whole policy, and not only single statements or grants.
    pub(crate) has_document: bool,
    pub(crate) block: Option<Block>,
    /// Whether the bucket's ownership controls turn ACLs off, and the resource that says so.
    pub(crate) acls_disabled: Option<(bool, Rc<Origin>)>,
    /// `None` if sources refer to the resource but none describes it. It then exists whatever the plan does.
    pub(crate) origin: Option<Rc<Origin>>,
    /// Whether S3 counts its policy as public.
    pub(crate) is_public: OnceCell<bool>,
}

impl Resource {
    /// A resource with no policy yet. Its kind follows from the ARN.
    pub(crate) fn new(arn: Option<&str>, label: String, owner: &str) -> Self {
        let parsed = arn.and_then(Arn::parse);
        let kind = match parsed.map(|arn| (arn.service, arn.account, arn.resource)) {
            Some(("iam", _, name)) if name.starts_with("role/") => ResourceKind::Role,
            Some(("kms", _, name)) if name.starts_with("key/") => ResourceKind::Key,
            Some(("s3", "", _)) => ResourceKind::Bucket,
            _ => ResourceKind::Other,
        };
        let owner = parsed.and_then(Arn::account_id).unwrap_or(owner).to_owned();
        let (policies, acls, has_document, block, acls_disabled, origin, is_public) = Default::default();
        Self {
            kind,
            label,
            arn: arn.map(str::to_owned),
            owner,
            policies,
            acls,
            has_document,
            block,
            acls_disabled,
            origin,
            is_public,
        }
    }

    pub(crate) fn emptied(&self) -> Self {
        Self { kind: self.kind, ..Self::new(self.arn.as_deref(), self.label.clone(), &self.owner) }
    }

    /// False if a part of the ARN is a stand-in or is not known.
    pub(crate) fn has_certain_arn(&self) -> bool {
        let is_certain = |arn: Arn<'_>| {
            let has_region = !arn.region.is_empty() || ["iam", "s3"].contains(&arn.service);
            has_region
                && !is_stand_in_account(arn.account)
                && ![arn.region, arn.resource].iter().any(|part| part.contains('<'))
        };
        self.arn.as_deref().is_none_or(|arn| Arn::parse(arn).is_some_and(is_certain))
    }

    /// The policies and the ACL grants, including those that a public access block voids.
    pub(crate) fn all_grants(&self) -> Vec<HeldPolicy> {
        self.policies.iter().chain(self.acls.iter().map(|(_, held)| held)).cloned().collect()
    }

    /// The patterns of the actions that its policy governs. Empty for all.
    pub(crate) fn actions(&self) -> Vec<String> {
        let service = self.arn.as_deref().and_then(Arn::parse).map(|arn| arn.service);
        match self.kind {
            ResourceKind::Role => TRUST_ACTIONS.map(str::to_owned).into(),
            _ => Vec::from_iter(
                service.filter(|service| SAME_PREFIX_SERVICES.contains(service)).map(|service| format!("{service}:*")),
            ),
        }
    }

    /// The patterns of the ARNs that its policy governs, such as a bucket and its objects. Empty for all.
    pub(crate) fn resource_patterns(&self) -> Vec<String> {
        let endings: &[&str] = match self.kind {
            ResourceKind::Role | ResourceKind::Key => &[""],
            ResourceKind::Bucket | ResourceKind::MinioBucket => &["", "/*"],
            ResourceKind::Other => &["", "/*", ":*"],
            ResourceKind::Filter => &[],
        };
        self.arn.iter().flat_map(|arn| endings.iter().map(move |ending| format!("{arn}{ending}"))).collect()
    }

    pub(crate) fn covers(&self, action: &str, arn: &str) -> bool {
        let fits = |pattern: &String, text: &str| {
            pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
        };
        let (actions, action) = (self.actions(), action.to_ascii_lowercase());
        (actions.is_empty() || actions.iter().any(|pattern| fits(&pattern.to_ascii_lowercase(), &action)))
            && self.resource_patterns().iter().any(|pattern| fits(pattern, arn))
    }
}

fn label_of(arn: &str, record: &Record) -> String {
    let Some(Arn { service, account, resource, .. }) = Arn::parse(arn).filter(|arn| !arn.service.contains('<')) else {
        return format!("the resource of {}", record.address);
    };
    let own = if service.len() <= 3 { service.to_ascii_uppercase() } else { service.to_owned() };
    match (service, resource.trim_start_matches('/').split_once(['/', ':'])) {
        ("s3", _) if account.is_empty() => format!("bucket {resource:?}"),
        ("sqs", _) => format!("queue {resource:?}"),
        ("sns", _) => format!("topic {resource:?}"),
        (_, Some((kind, name))) => format!("{own} {kind} {name:?}"),
        _ => format!("{own} {resource:?}"),
    }
}

/// The public access blocks and ownership controls that a record sets before the plan, each with its account.
fn settings(record: &Record) -> impl Iterator<Item = (&Home, &Implied)> {
    let all = record.at(Moment::Before).into_iter().flat_map(|facts| &facts.implied);
    all.filter(|one| matches!(one, Implied::Block { .. } | Implied::AclsDisabled { .. })).map(|one| (&record.home, one))
}

impl<'i> Builder<'i> {
    fn with_arn(&mut self, arn: &str, record: &Record) -> &mut Resource {
        let new = || Resource::new(Some(arn), label_of(arn, record), record.account());
        self.estate.resources.entry(arn.to_owned()).or_insert_with(new)
    }

    fn resource(&mut self, id: &ObjectId, record: &Record) -> &mut Resource {
        let kind = id.entity.kind;
        let declared = self.declared.get(id).copied();
        let record = declared.map_or(record, |(record, _)| record);
        let arn = match self.estate.principals.get(id) {
            Some(role) => Some(role.arn.clone()),
            None => declared.and_then(|(_, one)| one.arn.clone()).filter(|arn| arn.starts_with("arn:")),
        };
        let arn = arn.or_else(|| kinds::arn_of(&id.entity, &id.scope, &record.partition, record.account()));
        let label = match (&arn, kind) {
            (_, Role | MinioBucket) | (None, _) => id.entity.to_string(),
            // A key's id is random, so its resource's address tells the reader more.
            (_, kinds::KEY) if declared.is_some() => format!("the KMS key of {}", record.address),
            (Some(arn), _) => label_of(arn, record),
        };
        let mut new = Resource::new(arn.as_deref(), label, record.account());
        let mut key = arn.unwrap_or_else(|| format!("{} {:?}", new.label, id.scope));
        match kind {
            MinioBucket => (new.kind, key) = (ResourceKind::MinioBucket, format!("{key} on {}", record.account())),
            kinds::KEY => new.kind = ResourceKind::Key,
            kinds::VPC_ENDPOINT | FILTER => new.kind = ResourceKind::Filter,
            _ => {}
        }
        let origin = declared.map(|_| record.origin("")).or((kind == FILTER).then(|| record.origin("")));
        self.estate.resources.entry(key).or_insert(Resource { origin, ..new })
    }

    pub(super) fn add_resources(&mut self) {
        let is_resource = |id: &ObjectId| {
            let kind = id.entity.kind;
            [Role, MinioBucket].contains(&kind) || (!kind.is_native() && kind != kinds::PERMISSION_SET)
        };
        for (record, one) in Vec::from_iter(self.declared.values().copied().filter(|(_, one)| is_resource(&one.id))) {
            let is_new = self.moment == Moment::After && record.fate == Fate::Created;
            let resource = self.resource(&one.id, record);
            if is_new && resource.kind == ResourceKind::Bucket {
                resource.block = Some(Block { flags: BlockFlags::of([true; 4]), origin: record.origin("") });
                resource.acls_disabled = Some((true, record.origin("")));
            }
        }
        for (grant, holding) in std::mem::take(&mut self.holdings) {
            let (Link::Document { on } | Link::Inline { on, .. } | Link::Statement { on, .. }) = &grant.link else {
                continue;
            };
            let id = ObjectId { entity: on.clone(), scope: grant.scope.clone() };
            let is_identity = matches!(grant.link, Link::Inline { .. }) && on.kind.is_native();
            if let Some(document) =
                holding.document.filter(|_| is_resource(&id) && !is_identity && !self.gone.contains(&id))
            {
                let resource = self.resource(&id, &self.inventory.records[holding.record]);
                let label = format!("the {}policy of {}", if on.kind == Role { "trust " } else { "" }, resource.label);
                resource.policies.push(HeldPolicy::new(document, label, holding.origins));
                resource.has_document |= !matches!(grant.link, Link::Statement { .. });
            }
        }
        self.add_default_key_policies();
        self.add_first_trusts();
        // Later settings overwrite earlier ones. So the order is: other sources, what the plan leaves, what it writes.
        let mut all = Vec::from_iter(self.implied());
        all.reverse();
        all.sort_by_key(|(record, _)| self.moment == Moment::After && record.fate != Fate::Kept);
        // Destroying a block's resource removes the block, even if another resource declares the same one.
        let deleted =
            self.inventory.records.iter().filter(|record| self.moment == Moment::After && record.fate == Fate::Deleted);
        let lifted = Vec::from_iter(deleted.flat_map(settings));
        for (record, implied) in all {
            if record.fate != Fate::Kept || !lifted.contains(&(&record.home, implied)) {
                self.add_implied(record, implied);
            }
        }
    }

    /// A key without a policy of its own gets one that delegates to its account.
    fn add_default_key_policies(&mut self) {
        let keys =
            self.estate.resources.values_mut().filter(|one| one.kind == ResourceKind::Key && one.policies.is_empty());
        for key in keys {
            let statement = default_key_statement(None, &key.owner);
            let document = self.inventory.pool.document(&json!({"Statement": [statement]}).to_string(), Service::Kms);
            let label = format!("the default policy of {}", key.label);
            key.policies.push(HeldPolicy::new(document, label, Vec::from_iter(key.origin.clone())));
        }
    }

    /// A member account's first role trusts the account that made it, unless a source says otherwise.
    fn add_first_trusts(&mut self) {
        for (record, implied) in self.implied() {
            let Implied::AdministratorRole { account, name } = implied else { continue };
            let id = ObjectId { entity: Role.named(name), scope: Site::new(Home::Account(account.clone())).scope() };
            let Some(Principal { arn, label, .. }) = self.estate.principals.get(&id) else { continue };
            let statement =
                json!({"Effect": "Allow", "Principal": {"AWS": record.account()}, "Action": "sts:AssumeRole"});
            let document = self.inventory.pool.document(&json!({"Statement": [statement]}).to_string(), Service::Trust);
            let trust =
                HeldPolicy::new(document, format!("the first trust of {label}"), vec![record.origin("role_name")]);
            let (policies, origin) = (vec![trust], Some(record.origin("")));
            let role =
                Resource { policies, has_document: true, origin, ..Resource::new(Some(arn), label.clone(), account) };
            self.estate.resources.entry(arn.clone()).or_insert(role);
        }
    }

    fn add_implied(&mut self, record: &'i Record, implied: &Implied) {
        let origin = || record.origin("");
        let bucket_arn = |name: &str| format!("arn:{}:s3:::{name}", record.partition);
        match implied {
            Implied::Grant { arn, statement, acl } => {
                let document =
                    self.inventory.pool.document(&format!("{{\"Statement\":[{statement}]}}"), Service::Resource);
                if record.is_sensitive {
                    self.inventory.pool.mark(&document);
                }
                let held = HeldPolicy::new(document, format!("what {} grants", record.address), vec![origin()]);
                let resource = self.with_arn(arn, record);
                match acl {
                    Some(acl) => resource.acls.push((*acl, held)),
                    None => resource.policies.push(held),
                }
            }
            Implied::Block { bucket: None, flags } => {
                self.estate.blocks.insert(record.account().to_owned(), Block { flags: *flags, origin: origin() });
            }
            Implied::Block { bucket: Some(bucket), flags } => {
                self.with_arn(&bucket_arn(bucket), record).block = Some(Block { flags: *flags, origin: origin() });
            }
            Implied::AclsDisabled { bucket, are_disabled } => {
                self.with_arn(&bucket_arn(bucket), record).acls_disabled = Some((*are_disabled, origin()));
            }
            _ => {}
        }
    }
}
