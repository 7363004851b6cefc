//! The principals, the resources and the organisation at one moment.

mod assignments;
mod builder;
mod credentials;
mod footholds;
mod organisation;
mod principals;
mod resources;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use steadyiam_catalog::implied::BlockFlags;
use steadyiam_catalog::{ObjectId, ObjectKind, Scope};

use crate::document::Origin;
use crate::inventory::{Inventory, Moment};
use builder::Builder;
pub(crate) use credentials::Credential;
pub(crate) use footholds::{ATTACHED_POLICY, Footholds};
pub(crate) use organisation::{Level, Organisation};
pub(crate) use principals::{Principal, PrincipalKind};
pub(crate) use resources::{Block, Resource, ResourceKind};

/// Everything in view that bears on access, at one [`Moment`].
#[derive(Default)]
pub struct Estate {
    pub(crate) principals: BTreeMap<ObjectId, Principal>,
    /// By ARN, or by label if the ARN is not known.
    pub(crate) resources: BTreeMap<String, Resource>,
    pub(crate) organisation: Organisation,
    pub(crate) credentials: BTreeMap<(ObjectId, String), Credential>,
    pub(crate) footholds: Footholds,
    /// Each account's S3 public access block.
    pub(crate) blocks: BTreeMap<String, Block>,
    /// The grants that can be named but not evaluated, such as Lake Formation's.
    pub(crate) unevaluated: BTreeMap<String, Rc<Origin>>,
    /// From the new id of each renamed principal to its old one.
    pub(crate) renamed: BTreeMap<ObjectId, ObjectId>,
    /// The ARNs of the managed policies that are attached, and whose text no source has.
    pub missing_policies: BTreeSet<String>,
    /// The users and groups that the plan imports, and whose policies no source lists in full.
    pub(crate) imported: BTreeSet<ObjectId>,
    /// The other existing users and groups that have no policy in view, and whose policies no source lists in full.
    pub(crate) bare: BTreeSet<ObjectId>,
    /// For each user and group, the resources that make the user a member.
    pub(crate) memberships: BTreeMap<(ObjectId, ObjectId), Vec<Rc<Origin>>>,
    by_arn: HashMap<String, ObjectId>,
}

impl Estate {
    pub fn at(moment: Moment, inventory: &Inventory) -> Self {
        let mut builder = Builder::new(inventory, moment);
        builder.add_principals();
        builder.add_assignments();
        builder.add_credentials();
        builder.add_footholds();
        builder.add_organisation();
        builder.add_resources();
        let mut estate = builder.finish();
        let callers = estate.principals.iter().filter(|(_, principal)| principal.kind == PrincipalKind::Caller);
        estate.by_arn = callers.map(|(id, principal)| (Self::lookup_key(&principal.arn), id.clone())).collect();
        inventory.pool.spread_marks();
        estate
    }

    /// The ARN without its path, since the path of a principal that no source describes is not known.
    fn lookup_key(arn: &str) -> String {
        let (start, rest) = arn.split_once('/').unwrap_or((arn, ""));
        format!("{start}/{}", rest.rsplit('/').next().unwrap_or_default())
    }

    pub(crate) fn id_of(&self, arn: &str) -> Option<&ObjectId> {
        self.by_arn.get(&Self::lookup_key(arn))
    }

    /// The managed policy with this ARN, if a source describes it.
    pub(crate) fn policy_at(&self, arn: &str) -> Option<&Principal> {
        self.principals.get(&ObjectId { entity: ObjectKind::Policy.named(arn), scope: Scope::GLOBAL })
    }

    /// The resource in view whose policy bears on the request.
    pub(crate) fn resource_at(&self, action: &str, arn: &str) -> Option<(&String, &Resource)> {
        let ends = arn.match_indices(['/', ':']).map(|(at, _)| at).chain([arn.len()]).rev();
        let mut enclosing = ends.filter_map(|end| self.resources.get_key_value(&arn[..end]));
        enclosing.find(|(_, resource)| resource.covers(action, arn))
    }

    /// The public access block flags in force on a bucket: its own and its account's together.
    pub(crate) fn blocks_on(&self, resource: &Resource) -> BlockFlags {
        let of_account = self.blocks.get(&resource.owner).filter(|_| resource.kind == ResourceKind::Bucket);
        let levels = [resource.block.as_ref(), of_account];
        BlockFlags::of([0, 1, 2, 3].map(|flag| levels.iter().flatten().any(|block| block.flags.all()[flag])))
    }
}
