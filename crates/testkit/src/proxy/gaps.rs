//! IAM as AWS documents it, where moto lacks a call or answers differently.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::call::{Call, Reply};
use super::{Proxy, xml};

pub(super) const DOCUMENTS: [&str; 3] = ["AssumeRolePolicyDocument", "PolicyDocument", "Document"];

pub(super) fn encode(document: &str) -> String {
    utf8_percent_encode(document, NON_ALPHANUMERIC).to_string()
}

pub(super) fn decode(document: &str) -> String {
    percent_decode_str(document).decode_utf8_lossy().into_owned()
}

fn bounded(user: &str, boundary: Option<&String>) -> String {
    let element = |arn| {
        format!("<PermissionsBoundary><PermissionsBoundaryArn>{arn}</PermissionsBoundaryArn></PermissionsBoundary>")
    };
    format!("{user}{}", boundary.map(element).unwrap_or_default())
}

async fn takes_another_users_name(call: &Call) -> bool {
    let name = call.param("NewUserName");
    !["", call.param("UserName")].contains(&name)
        && call.sibling("GetUser", &[("UserName", name)]).forward().await.is_ok()
}

impl Proxy {
    /// What IAM holds now: unpaged, and with no fault.
    pub(super) async fn truth(&self, call: &Call) -> Reply {
        let mut call = call.clone();
        call.params.remove("Marker");
        call.params.insert("MaxItems".to_owned(), "100000".to_owned());
        let mut reply = match self.missing_call(&call).await {
            Some(reply) => reply,
            None => call.forward().await,
        };
        if reply.is_ok() {
            self.track_boundaries(&call, &mut reply);
            // moto encodes documents in some replies, and AWS in all.
            for tag in DOCUMENTS {
                reply.body = xml::rewrite(&reply.body, tag, |text| {
                    if text.contains('{') { encode(&xml::unescape(text)) } else { text.to_owned() }
                });
            }
        }
        reply
    }

    async fn missing_call(&self, call: &Call) -> Option<Reply> {
        let action = call.action.as_str();
        let ask = async |action: &str, key: &str| call.sibling(action, &[(key, call.param(key))]).forward().await;
        let conflict = |what: &str| {
            Reply::error(409, "DeleteConflict", &format!("Cannot delete entity, must remove {what} first."))
        };
        let has_members = |reply: Reply| reply.body.contains("<member>");
        match action {
            "ListServiceSpecificCredentials" => Some(Reply::result(action, "<ServiceSpecificCredentials/>")),
            "PutUserPermissionsBoundary" | "DeleteUserPermissionsBoundary" => {
                let user = ask("GetUser", "UserName").await;
                Some(if user.is_ok() { Reply::result(action, "") } else { user })
            }
            "ListInstanceProfileTags" => {
                let profile = ask("GetInstanceProfile", "InstanceProfileName").await.body;
                let own = xml::rewrite(&profile, "Roles", |_| String::new());
                let tags = xml::contents(&own, "Tags").pop().map_or("", |range| &own[range]);
                Some(Reply::result(action, &format!("<Tags>{tags}</Tags><IsTruncated>false</IsTruncated>")))
            }
            "RemoveRoleFromInstanceProfile" => {
                let held = xml::texts(&ask("GetInstanceProfile", "InstanceProfileName").await.body, "RoleName");
                (held != [call.param("RoleName")])
                    .then(|| Reply::error(404, "NoSuchEntity", "The role is not in the instance profile."))
            }
            "ListEntitiesForPolicy" => match ask("GetPolicy", "PolicyArn").await {
                missing if !missing.is_ok() => Some(missing),
                _ if call.param("PolicyUsageFilter") != "PermissionsBoundary" => None,
                _ => {
                    let user = |name| format!("<member><UserName>{name}</UserName></member>");
                    let users = String::from_iter(self.bounded_users(call).iter().map(user));
                    Some(Reply::result(action, &format!("<PolicyUsers>{users}</PolicyUsers>")))
                }
            },
            "DeletePolicy" => (!self.bounded_users(call).is_empty()).then(|| conflict("its use as a boundary")),
            // moto changes a group's path only along with its name.
            "UpdateGroup" if ["", call.param("GroupName")].contains(&call.param("NewGroupName")) => {
                let (name, path) = (call.param("GroupName"), ("NewPath", call.param("NewPath")));
                let moved =
                    call.sibling(action, &[("GroupName", name), ("NewGroupName", "moving"), path]).forward().await;
                let back = call.sibling(action, &[("GroupName", "moving"), ("NewGroupName", name)]);
                Some(if moved.is_ok() { back.forward().await } else { moved })
            }
            // moto lets a renamed user overwrite another.
            "UpdateUser" if takes_another_users_name(call).await => {
                let message = format!("User with name {} already exists.", call.param("NewUserName"));
                Some(Reply::error(409, "EntityAlreadyExists", &message))
            }
            // moto keeps a user's tags under its old ARN.
            "UpdateUser" => {
                let (before, updated) = (ask("GetUser", "UserName").await.body, call.forward().await);
                let name = call.params.get("NewUserName").map_or(call.param("UserName"), String::as_str);
                for tag in xml::texts(&before, "member").iter().filter(|_| updated.is_ok()) {
                    let [key, value] = ["Key", "Value"].map(|part| xml::texts(tag, part).concat());
                    call.sibling(
                        "TagUser",
                        &[("UserName", name), ("Tags.member.1.Key", &key), ("Tags.member.1.Value", &value)],
                    )
                    .forward()
                    .await;
                }
                Some(updated)
            }
            "DeleteGroup" => has_members(ask("GetGroup", "GroupName").await).then(|| conflict("its users")),
            "DeleteUser" if has_members(ask("ListGroupsForUser", "UserName").await) => {
                Some(conflict("it from its groups"))
            }
            "DeleteUser" if has_members(ask("ListAccessKeys", "UserName").await) => Some(conflict("its access keys")),
            "DeleteUser" => ask("GetLoginProfile", "UserName").await.is_ok().then(|| conflict("its login profile")),
            _ => None,
        }
    }

    /// The users whose boundary is the policy that `call` is about.
    fn bounded_users(&self, call: &Call) -> Vec<String> {
        let state = self.state();
        let bounded = state.user_boundaries.iter().filter(|(_, arn)| *arn == call.param("PolicyArn"));
        bounded.map(|((_, user), _)| user.clone()).collect()
    }

    /// moto has no permissions boundaries for users.
    fn track_boundaries(&self, call: &Call, reply: &mut Reply) {
        let (user, mut state) = ((call.account.clone(), call.param("UserName").to_owned()), self.state());
        let boundaries = &mut state.user_boundaries;
        match (call.action.as_str(), call.params.get("PermissionsBoundary"), call.params.get("NewUserName")) {
            ("CreateUser" | "PutUserPermissionsBoundary", Some(arn), _) => drop(boundaries.insert(user, arn.clone())),
            ("DeleteUser" | "DeleteUserPermissionsBoundary", ..) => drop(boundaries.remove(&user)),
            ("UpdateUser", _, Some(renamed)) => {
                let moved = boundaries.remove(&user);
                boundaries.extend(moved.map(|arn| ((call.account.clone(), renamed.clone()), arn)));
            }
            ("GetUser", ..) => {
                reply.body = xml::rewrite(&reply.body, "User", |fields| bounded(fields, boundaries.get(&user)));
            }
            ("GetAccountAuthorizationDetails", ..) => {
                let of =
                    |fields: &str| boundaries.get(&(call.account.clone(), xml::texts(fields, "UserName").concat()));
                let each = |users: &str| xml::rewrite(users, "member", |fields| bounded(fields, of(fields)));
                reply.body = xml::rewrite(&reply.body, "UserDetailList", each);
            }
            _ => {}
        }
    }
}
