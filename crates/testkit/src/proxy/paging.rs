//! Pages, cut by the proxy from moto's whole listing.

use super::call::{Call, Reply};
use super::{Proxy, xml};

const LISTS: &[&str] = &[
    "PolicyNames",
    "AttachedPolicies",
    "UserDetailList",
    "GroupDetailList",
    "RoleDetailList",
    "Users",
    "Groups",
    "Roles",
    "Policies",
    "Versions",
    "InstanceProfiles",
    "PolicyUsers",
    "PolicyGroups",
    "PolicyRoles",
    "AccessKeyMetadata",
];

impl Proxy {
    /// The rest of the listing that a marker stands for. It is kept as it was, so that no item is skipped.
    pub(super) fn continued(&self, call: &Call) -> Option<Reply> {
        self.state().rests.get(call.param("Marker").parse::<usize>().ok()?).cloned()
    }

    pub(super) fn first_page(&self, call: &Call, whole: Reply) -> Reply {
        let mut state = self.state();
        let asked = call.param("MaxItems").parse().unwrap_or(100);
        let mut room: usize = state.faults.page_size.map_or(asked, |size| size.min(asked));
        let (mut page, mut rest, mut truncated) = (whole.clone(), whole.clone(), false);
        // A profile's roles are part of it, not a listing.
        let lists = LISTS
            .iter()
            .filter(|list| whole.body.contains("<IsTruncated>") && (**list != "Roles" || call.action == "ListRoles"));
        for list in lists {
            let Some(range) = xml::contents(&whole.body, list).pop() else { continue };
            let content = &whole.body[range];
            let members = xml::contents(content, "member");
            let cut = members.get(room).map_or(content.len(), |member| member.start - "<member>".len());
            room = room.saturating_sub(members.len());
            truncated |= cut < content.len();
            page.body = xml::rewrite(&page.body, list, |_| content[..cut].to_owned());
            rest.body = xml::rewrite(&rest.body, list, |_| content[cut..].to_owned());
        }
        if truncated {
            let marker = format!("<IsTruncated>true</IsTruncated><Marker>{}</Marker>", state.rests.len());
            page.body = page.body.replace("<IsTruncated>false</IsTruncated>", &marker);
            state.rests.push(rest);
        }
        page
    }
}
