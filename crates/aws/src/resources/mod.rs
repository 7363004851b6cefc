//! The resource types. Each is a declaration and four operations.

mod attachment;
mod empty_members;
mod entity;
mod exclusive;
mod group_membership;
mod inline_policy;
mod instance_profile;
mod policy;
mod policy_attachment;
mod settled;
mod user_group_membership;

use steadyiam_converge::Journalled;
use steadyiam_plugin::Resource;

use crate::iam::Kind;
use crate::{Client, resource_policy};
use settled::Settled;

pub(crate) fn all() -> Vec<Box<dyn Resource<Client>>> {
    let mut all: Vec<Box<dyn Resource<Client>>> = vec![
        Box::new(policy::Policy),
        Box::new(policy_attachment::PolicyAttachment),
        Box::new(exclusive::Exclusive::groups()),
        Box::new(instance_profile::InstanceProfile),
        Box::new(group_membership::GroupMembership),
        Box::new(user_group_membership::UserGroupMembership),
    ];
    for kind in Kind::ALL {
        all.push(Box::new(entity::EntityResource(kind)));
        all.push(Box::new(inline_policy::InlinePolicy(kind)));
        all.push(Box::new(attachment::Attachment(kind)));
        all.push(Box::new(exclusive::Exclusive::inline_policies(kind)));
        all.push(Box::new(exclusive::Exclusive::attachments(kind)));
    }
    let journalled = all.into_iter().map(|resource| Box::new(Journalled::new(resource)) as _);
    journalled.chain(resource_policy::resources()).map(|resource| Box::new(Settled::new(resource)) as _).collect()
}
