//! What resources say about access beside their policies and links: grants without a document, public access blocks, an
//! organisation's tree, assignments, credentials and workloads. The rows are model-labelled, from the manuals of AWS
//! and of stock.

mod acls;
mod grants;
mod structure;
mod workloads;

use std::collections::BTreeMap;

use steadyiam_terraform::{Object, Value};

use crate::ties::CREDENTIALS;
use crate::{Entity, ObjectKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Implied {
    /// A grant that acts as if the object with this ARN had `statement` in its policy.
    Grant {
        arn: String,
        statement: String,
        acl: Option<Acl>,
    },
    /// The public access block of a bucket, or with no bucket that of the whole account.
    Block {
        bucket: Option<String>,
        flags: BlockFlags,
    },
    AclsDisabled {
        bucket: String,
        are_disabled: bool,
    },
    /// An organisational unit or a member account, by its id.
    Unit {
        id: String,
        label: String,
        parent: Option<String>,
    },
    /// The role that a new member account starts with, which its management account can assume.
    AdministratorRole {
        account: String,
        name: String,
    },
    ManagementAccount(String),
    /// `control` is `None` for a policy that does not bear on access, such as a tag policy.
    ControlPolicy {
        id: String,
        name: String,
        control: Option<Control>,
        content: String,
    },
    /// A permission set, or a user or group of an identity store.
    Named {
        id: String,
        kind: ObjectKind,
        name: String,
    },
    Assignment {
        set: String,
        account: String,
        assignee: String,
        is_group: bool,
    },
    StoreMember {
        group: String,
        user: String,
    },
    /// `policy` is an ARN, or the path and name of a policy in each assigned account.
    SetPolicy {
        set: String,
        policy: String,
        is_boundary: bool,
    },
    /// `bearer` is whatever gets a role's credentials this way, such as "instances".
    Credential {
        of: Entity,
        id: String,
        bearer: Option<&'static str>,
    },
    /// An identity provider. `keys` is the metadata that says whose signatures it accepts.
    Issuer {
        arn: String,
        keys: String,
    },
    Disabled(Entity),
    Workload(Workload, Runner),
    /// An instance profile.
    Profile {
        name: String,
        role: String,
    },
    /// A cluster that can run ECS tasks.
    Cluster,
    /// An access key, active or not, since either counts towards the two that a user can have.
    AccessKey {
        user: String,
        id: String,
    },
    Password {
        user: String,
    },
    /// A grant in another system of permissions.
    Unevaluated,
}

/// A resource that runs with a role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    pub kind: WorkloadKind,
    pub arn: String,
    /// While the ARN is known only after apply, the placeholder that a policy which refers to it has.
    pub symbol: Option<String>,
    /// The keys are in lower case.
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    AppService,
    BuildProject,
    CodeInterpreter,
    DevEndpoint,
    Function,
    Instance,
    LaunchTemplate,
    Notebook,
    Stack,
}

/// The name of a workload's role, or of the instance profile that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runner {
    Role(String),
    Profile(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acl {
    Public,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Service,
    Resource,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockFlags {
    pub block_public_acls: bool,
    pub block_public_policy: bool,
    pub ignore_public_acls: bool,
    pub restrict_public_buckets: bool,
}

impl BlockFlags {
    pub const NAMES: [&str; 4] =
        ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"];

    /// In the order of [`Self::NAMES`].
    pub fn of(
        [block_public_acls, block_public_policy, ignore_public_acls, restrict_public_buckets]: [bool; 4],
    ) -> Self {
        Self { block_public_acls, block_public_policy, ignore_public_acls, restrict_public_buckets }
    }

    pub fn all(self) -> [bool; 4] {
        [self.block_public_acls, self.block_public_policy, self.ignore_public_acls, self.restrict_public_buckets]
    }
}

/// A resource's values, and where it is.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub object: &'a Object,
    pub partition: &'a str,
    pub region: &'a str,
    pub account: &'a str,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub type_name: &'static str,
    /// The top-level attributes that `implies` looks at.
    pub reads: &'static [&'static str],
    /// What the resource implies stays in place when the resource is destroyed.
    pub outlasts_destroy: bool,
    implies: fn(Located<'_>) -> Vec<Implied>,
}

const fn row(type_name: &'static str, reads: &'static [&'static str], implies: fn(Located<'_>) -> Vec<Implied>) -> Row {
    Row { type_name, reads, outlasts_destroy: false, implies }
}

pub fn rows() -> impl Iterator<Item = &'static Row> {
    [acls::ROWS, grants::ROWS, structure::ROWS, workloads::ROWS].into_iter().flatten()
}

pub fn row_of(type_name: &str) -> Option<&'static Row> {
    rows().find(|row| row.type_name == type_name)
}

/// For a type that makes a credential, the kind of its user and the attribute that names the user. MFA devices are left
/// out, since they give no access.
fn credential(type_name: &str) -> Option<(ObjectKind, &'static str)> {
    let found = CREDENTIALS.iter().find(|(name, ..)| *name == type_name && !name.ends_with("_mfa_device"));
    found.map(|(_, kind, user, _)| (*kind, *user))
}

/// The attributes that [`implied`] looks at. Empty if the type implies nothing.
pub fn reads(type_name: &str) -> Vec<&'static str> {
    let of_credential = credential(type_name).into_iter().flat_map(|(_, user)| [user, "id"]);
    row_of(type_name).into_iter().flat_map(|row| row.reads.iter().copied()).chain(of_credential).collect()
}

pub fn implied(type_name: &str, at: Located<'_>) -> Vec<Implied> {
    let mut all = row_of(type_name).map_or(Vec::new(), |row| (row.implies)(at));
    let is_off = ["Inactive", "disabled"].contains(&at.text("status").as_str()) || at.flag("disable_user");
    if let Some((kind, user)) = credential(type_name).filter(|_| !is_off) {
        all.push(Implied::Credential {
            of: kind.named(&at.text(user)),
            id: at.text("id") + &at.text("secret_key"),
            bearer: None,
        });
    }
    all
}

/// The value as a text. Empty if it is not set.
fn text_of(value: &Value) -> String {
    value.as_text().unwrap_or_default()
}

/// The items of a list, as texts. A list that is not known yet comes as one placeholder text.
fn texts_of(value: &Value) -> Vec<String> {
    value.items().iter().chain([value]).map(text_of).filter(|text| !text.is_empty()).collect()
}

impl Located<'_> {
    fn text(&self, attribute: &str) -> String {
        text_of(self.object.value(attribute))
    }

    fn given(&self, attribute: &str) -> Option<String> {
        Some(self.text(attribute)).filter(|text| !text.is_empty())
    }

    fn flag(&self, attribute: &str) -> bool {
        self.text(attribute) == "true"
    }

    /// The ARN in `attribute`. If that holds only a name, the ARN is built from `service`, `kind` and the name.
    fn arn(&self, service: &str, kind: &str, attribute: &str) -> String {
        let (Self { partition, region, account, .. }, name) = (self, self.text(attribute));
        if name.starts_with("arn:") {
            name
        } else {
            format!("arn:{partition}:{service}:{region}:{account}:{kind}{name}")
        }
    }
}
