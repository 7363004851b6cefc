//! Writes one account's configuration as blocks of HCL.

use serde_json::json;

use super::config::{Config, Holder, Label, Reference, Way};
use super::grant::{Document, EntityId, Grant, Kind, Object, Platform, Policy, Set};

/// The providers' aliases, which also start the name of each resource.
pub(super) const ACCOUNTS: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Resource {
    pub(super) address: String,
    pub(super) lines: Vec<String>,
    pub(super) depends_on: Vec<String>,
}

pub(super) struct Writer<'a> {
    pub(super) config: &'a Config,
    pub(super) account: usize,
}

impl Resource {
    pub(super) fn text(&self) -> String {
        let (type_name, name) = self.address.split_once('.').expect("an address has a dot");
        let depends_on =
            (!self.depends_on.is_empty()).then(|| format!("depends_on = {}", list(self.depends_on.clone())));
        let body: String = self.lines.iter().chain(&depends_on).map(|line| format!("  {line}\n")).collect();
        format!("resource {type_name:?} {name:?} {{\n{body}}}\n")
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(super) fn entity_type(platform: Platform, kind: Kind) -> String {
    format!("{platform}_{}_{}", if kind == Kind::Bucket { "s3" } else { "iam" }, kind.word())
}

pub(super) fn holder_type(platform: Platform, holder: &Holder) -> String {
    let rest = match (holder.set, holder.way) {
        (Set::AttachedTo(id), Way::Exclusive) => format!("iam_{}_policy_attachments_exclusive", id.kind.word()),
        (Set::AttachedTo(id), _) => format!("iam_{}_policy_attachment", id.kind.word()),
        (Set::HoldersOf(_), _) => "iam_policy_attachment".into(),
        (Set::InlineOn(id), Way::Exclusive) => format!("iam_{}_policies_exclusive", id.kind.word()),
        (Set::InlineOn(id), _) => format!("iam_{}_policy", id.kind.word()),
        (Set::GroupsOf(_), Way::Exclusive) if platform == Platform::Aws => {
            "iam_user_group_memberships_exclusive".into()
        }
        (Set::GroupsOf(_), _) => "iam_user_group_membership".into(),
        (Set::UsersOf(_), Way::Single) => "iam_group_user_attachment".into(),
        (Set::UsersOf(_), _) => "iam_group_membership".into(),
        (Set::PolicyOf(_), Way::OtherSingle) => "s3_bucket_anonymous_access".into(),
        (Set::PolicyOf(_), _) => "s3_bucket_policy".into(),
        (Set::ProfileOf(_), _) => "iam_instance_profile".into(),
        (Set::CustomPolicy, Way::OtherSingle) => "iam_group_policy".into(),
        (Set::CustomPolicy, _) => "iam_policy".into(),
    };
    format!("{platform}_{rest}")
}

impl Writer<'_> {
    pub(super) fn entities(&self) -> Vec<Resource> {
        self.config.entities.keys().map(|&id| self.entity(id)).collect()
    }

    pub(super) fn holders(&self) -> Vec<(&Holder, Resource)> {
        let holders = self.config.holders.iter().filter(|holder| holder.is_resource());
        holders.map(|holder| (holder, self.holder(holder))).collect()
    }

    /// The old and the new address of each `moved` block.
    pub(super) fn moves(&self) -> Vec<[String; 2]> {
        let both =
            |(type_name, from, to): &(String, Label, Label)| [from, to].map(|label| self.address(type_name, *label));
        self.config.moves.iter().map(both).collect()
    }

    /// The addresses for `-replace`.
    pub(super) fn replaced(&self) -> Vec<String> {
        self.config.replaced.iter().map(|&object| self.object_address(object)).collect()
    }

    fn object_address(&self, object: Object) -> String {
        match object {
            Object::Entity(id) => self.entity_address(id),
            Object::CustomPolicy => self.holder_address(self.writer_of(Grant::CustomPolicy)),
        }
    }

    fn address(&self, type_name: &str, label: Label) -> String {
        format!("{type_name}.{}{label}", ACCOUNTS[self.account])
    }

    fn entity_address(&self, id: EntityId) -> String {
        self.address(&entity_type(self.config.platform, id.kind), self.config.entities[&id].label)
    }

    fn holder_address(&self, holder: &Holder) -> String {
        self.address(&holder_type(self.config.platform, holder), holder.label)
    }

    fn resource(&self, address: String, mut lines: Vec<String>, ignored: Vec<String>) -> Resource {
        lines.insert(0, format!("provider = {}.{}", self.config.platform, ACCOUNTS[self.account]));
        if !ignored.is_empty() {
            lines.push(format!("lifecycle {{ ignore_changes = {} }}", list(ignored)));
        }
        Resource { address, lines, depends_on: Vec::new() }
    }

    fn entity(&self, id: EntityId) -> Resource {
        let entity = &self.config.entities[&id];
        let mut lines =
            vec![format!("{} = {:?}", if id.kind == Kind::Bucket { "bucket" } else { "name" }, entity.name)];
        lines.extend(entity.path.iter().map(|path| format!("path = {path:?}")));
        if id.kind == Kind::Role {
            let trust =
                json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}});
            lines.push(format!("assume_role_policy = {:?}", crate::document(trust)));
        }
        let mut ignored = Vec::new();
        for holder in
            self.config.holders.iter().filter(|holder| !holder.is_resource() && holder.set.owner() == Some(id))
        {
            let argument = if holder.set == Set::InlineOn(id) { "inline_policy" } else { "managed_policy_arns" };
            match (holder.way, holder.set) {
                (Way::UnsetArgument, _) => {}
                (Way::Acl, _) => lines.push(format!("acl = {:?}", self.access_level(id))),
                (_, Set::InlineOn(_)) => lines.extend(self.inline_blocks(id, holder)),
                _ => lines.push(format!("{argument} = {}", self.members(holder))),
            }
            if holder.ignored || holder.way == Way::UnsetArgument {
                ignored.push(argument.to_owned());
            }
        }
        let depends_on = entity.follows.map(|followed| self.entity_address(followed)).into_iter().collect();
        Resource { depends_on, ..self.resource(self.entity_address(id), lines, ignored) }
    }

    fn inline_blocks(&self, id: EntityId, holder: &Holder) -> Vec<String> {
        if holder.grants.is_empty() {
            return vec![if id.kind == Kind::Role { "inline_policy {}" } else { "inline_policy = []" }.to_owned()];
        }
        let block = |&grant| format!("inline_policy {{\n    {}\n  }}", self.named_document(grant).join("\n    "));
        holder.grants.iter().map(block).collect()
    }

    fn holder(&self, holder: &Holder) -> Resource {
        let is_aws = self.config.platform == Platform::Aws;
        let first = || *holder.grants.first().expect("only a whole set can be empty");
        let label = format!("name = \"label{}\"", holder.id);
        // On AWS an additive resource says `user`, and an exclusive one `user_name`.
        let owner = |id: EntityId, suffix: &str| format!("{}{suffix} = {}", id.kind.word(), self.name_of(id, holder));
        let list_name = match holder.set {
            Set::AttachedTo(_) if is_aws => "policy_arns",
            Set::GroupsOf(_) if is_aws && holder.way == Way::Exclusive => "group_names",
            Set::GroupsOf(_) => "groups",
            Set::UsersOf(_) => "users",
            _ => "policy_names",
        };
        let members = || format!("{list_name} = {}", self.members(holder));
        let lines = match (holder.set, holder.way) {
            (Set::GroupsOf(id), way) if way == Way::Additive || !is_aws => vec![owner(id, ""), members()],
            (Set::AttachedTo(id) | Set::InlineOn(id) | Set::GroupsOf(id), Way::Exclusive) => {
                vec![owner(id, "_name"), members()]
            }
            (Set::AttachedTo(id), _) if is_aws => {
                vec![owner(id, ""), format!("policy_arn = {}", self.member(holder, first()))]
            }
            (Set::AttachedTo(id), _) => {
                vec![owner(id, "_name"), format!("policy_name = {}", self.member(holder, first()))]
            }
            (Set::HoldersOf(policy), _) => {
                let of_kind = |kind: Kind| {
                    let ids = holder.grants.iter().flat_map(|grant| grant.entities()).filter(|id| id.kind == kind);
                    let names: Vec<String> = ids.map(|id| self.name_of(id, holder)).collect();
                    (!names.is_empty()).then(|| format!("{}s = {}", kind.word(), list(names)))
                };
                let lists = [Kind::User, Kind::Group, Kind::Role].into_iter().filter_map(of_kind);
                [label, format!("policy_arn = {}", self.policy(policy, holder))].into_iter().chain(lists).collect()
            }
            (Set::InlineOn(id), _) => [vec![owner(id, "")], self.named_document(first())].concat(),
            (Set::UsersOf(id), Way::Single) => {
                vec![owner(id, "_name"), format!("user_name = {}", self.member(holder, first()))]
            }
            (Set::UsersOf(id) | Set::GroupsOf(id), _) => vec![label, owner(id, ""), members()],
            (Set::PolicyOf(id), Way::OtherSingle) => {
                vec![owner(id, ""), format!("access_type = {:?}", self.access_level(id))]
            }
            (Set::PolicyOf(id), _) => vec![owner(id, ""), format!("policy = {:?}", self.bucket_policy(id))],
            (Set::CustomPolicy, Way::OtherSingle) => {
                [vec!["group = \"group0\"".to_owned()], self.named_document(first())].concat()
            }
            (Set::ProfileOf(id), _) => vec![format!("name = {:?}", id.profile_name()), owner(id, "")],
            (Set::CustomPolicy, _) => {
                let number = self.config.policy_description;
                let description = (number > 0).then(|| format!("description = \"description{number}\""));
                self.named_document(first()).into_iter().chain(description).collect()
            }
        };
        let ignored = holder.ignored.then(|| list_name.to_owned()).into_iter().collect();
        Resource {
            depends_on: self.named_literally(holder),
            ..self.resource(self.holder_address(holder), lines, ignored)
        }
    }

    /// The addresses of the objects that `holder` names without a reference.
    fn named_literally(&self, holder: &Holder) -> Vec<String> {
        let is_named = |&object: &Object| {
            holder.reference == Reference::Literal
                && (holder.set.owner().map(Object::Entity) == Some(object)
                    || holder.grants.iter().any(|grant| grant.needs(object)))
        };
        self.config.objects().into_iter().filter(is_named).map(|object| self.object_address(object)).collect()
    }

    fn named_document(&self, grant: Grant) -> Vec<String> {
        let fact = self.config.fact(grant);
        let name = fact.names().pop().expect("a fact has a name");
        vec![format!("name = {name:?}"), format!("policy = {:?}", self.config.document(grant).identity_policy())]
    }

    fn members(&self, holder: &Holder) -> String {
        list(holder.grants.iter().map(|&grant| self.member(holder, grant)))
    }

    /// The expression by which `holder` lists `grant`.
    fn member(&self, holder: &Holder, grant: Grant) -> String {
        match grant {
            Grant::Attached { policy, .. } => self.policy(policy, holder),
            Grant::Member { user, group } => {
                self.name_of(if holder.set == Set::GroupsOf(user) { group } else { user }, holder)
            }
            _ => format!("{}.name", self.holder_address(self.writer_of(grant))),
        }
    }

    fn writer_of(&self, grant: Grant) -> &Holder {
        self.config.holders_of(grant).find(|holder| !holder.only_lists()).expect("a resource writes the document")
    }

    fn name_of(&self, id: EntityId, holder: &Holder) -> String {
        let attribute = match holder.reference {
            Reference::Literal => return format!("{:?}", self.config.name(id)),
            Reference::Id => "id",
            Reference::Name if id.kind == Kind::Bucket => "bucket",
            Reference::Name => "name",
        };
        format!("{}.{attribute}", self.entity_address(id))
    }

    fn policy(&self, policy: Policy, holder: &Holder) -> String {
        let name = self.config.name_of_policy(policy);
        let attribute = match (policy, self.config.platform, holder.reference) {
            (Policy::BuiltIn(_), Platform::Aws, _) => return format!("\"arn:aws:iam::aws:policy/{name}\""),
            (Policy::BuiltIn(_), ..) | (_, Platform::Minio, Reference::Literal) => return format!("{name:?}"),
            // The id of a `minio_iam_group_policy` is not its name.
            (.., Reference::Id) if self.writer_of(Grant::CustomPolicy).way == Way::Single => "id",
            (_, Platform::Aws, _) => "arn",
            (_, Platform::Minio, _) => "name",
        };
        format!("{}.{attribute}", self.object_address(Object::CustomPolicy))
    }

    fn access_level(&self, on: EntityId) -> &'static str {
        if self.config.document(Grant::BucketPolicy { on }) == Document::Read { "public-read" } else { "public-write" }
    }

    fn bucket_policy(&self, on: EntityId) -> String {
        let action = self.config.document(Grant::BucketPolicy { on }).action();
        let objects = format!("arn:aws:s3:::{}/*", self.config.name(on));
        crate::document(
            json!({"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": [action], "Resource": [objects]}),
        )
    }
}
