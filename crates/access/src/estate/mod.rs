//! The principals, the resources and the organisation at one moment.

mod assignments;
mod builder;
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
pub(crate) use footholds::{ATTACHED_POLICY, Footholds};
pub(crate) use organisation::{Level, Organisation};
pub(crate) use principals::{Credential, Principal, Role};
pub(crate) use resources::{Block, Nature, Resource};

#[derive(Default)]
pub struct Estate {
    pub(crate) principals: BTreeMap<ObjectId, Principal>,
    /// By ARN, or by their label if that is not known.
    pub(crate) resources: BTreeMap<String, Resource>,
    pub(crate) organisation: Organisation,
    pub(crate) credentials: BTreeMap<(ObjectId, String), Credential>,
    pub(crate) footholds: Footholds,
    /// By account.
    pub(crate) blocks: BTreeMap<String, Block>,
    /// The grants that are only named.
    pub(crate) unevaluated: BTreeMap<String, Rc<Origin>>,
    /// The identity that each renamed principal had before.
    pub(crate) renamed: BTreeMap<ObjectId, ObjectId>,
    /// The ARNs of the managed policies that are attached, and whose text no source has.
    pub missing_policies: BTreeSet<String>,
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
        let callers = estate.principals.iter().filter(|(_, principal)| principal.role == Role::Caller);
        estate.by_arn = callers.map(|(id, principal)| (Self::lookup_key(&principal.arn), id.clone())).collect();
        inventory.library.spread_marks();
        estate
    }

    /// Without the path, which a principal that is only named lacks.
    fn lookup_key(arn: &str) -> String {
        let (start, rest) = arn.split_once('/').unwrap_or((arn, ""));
        format!("{start}/{}", rest.rsplit('/').next().unwrap_or_default())
    }

    pub(crate) fn id_of(&self, arn: &str) -> Option<&ObjectId> {
        self.by_arn.get(&Self::lookup_key(arn))
    }

    /// A managed policy that a source describes.
    pub(crate) fn policy_at(&self, arn: &str) -> Option<&Principal> {
        self.principals.get(&ObjectId { entity: ObjectKind::Policy.named(arn), scope: Scope::GLOBAL })
    }

    /// The resource in view whose policy bears on the request.
    pub(crate) fn resource_at(&self, action: &str, arn: &str) -> Option<(&String, &Resource)> {
        let ends = arn.match_indices(['/', ':']).map(|(at, _)| at).chain([arn.len()]).rev();
        let mut enclosing = ends.filter_map(|end| self.resources.get_key_value(&arn[..end]));
        enclosing.find(|(_, resource)| resource.covers(action, arn))
    }

    /// What is on for a bucket, at its own level or at its account's.
    pub(crate) fn blocks_on(&self, resource: &Resource) -> BlockFlags {
        let of_account = self.blocks.get(&resource.owner).filter(|_| resource.nature == Nature::Bucket);
        let levels = [resource.block.as_ref(), of_account];
        BlockFlags::of([0, 1, 2, 3].map(|flag| levels.iter().flatten().any(|block| block.flags.all()[flag])))
    }
}
