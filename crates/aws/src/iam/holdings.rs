//! What an object holds, and must let go of before IAM will delete it.

use std::fmt;

use aws_sdk_iam::types::PolicyUsageType;
use steadyiam_catalog::{Grant, Link, ObjectId, ObjectKind, Scope, Tie};

use super::{Iam, IamResult, Kind, Subject, Tolerant};

/// One thing that an IAM object has, and that keeps IAM from deleting it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Holding {
    Inline(String),
    Attached(String),
    /// A user's membership.
    InGroup(String),
    /// A role's place in an instance profile.
    InProfile(String),
    Password,
    AccessKey(String),
    SshKey(String),
    Certificate(String),
    MfaDevice(String),
    ServiceCredential(String),
    /// A version of a policy, other than the default.
    Version(String),
    /// A group's member. Like the two below, it is released from the other side.
    Member(String),
    /// An entity that has a policy attached, or the role in an instance profile.
    UsedBy(Kind, String),
    BoundaryOf(Kind, String),
}

impl fmt::Display for Holding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inline(name) => write!(f, "the inline policy {name:?}"),
            Self::Attached(arn) => write!(f, "the attached policy {arn:?}"),
            Self::InGroup(group) => write!(f, "the membership in group {group:?}"),
            Self::InProfile(profile) => write!(f, "a place in instance profile {profile:?}"),
            Self::Password => f.write_str("a console password"),
            Self::AccessKey(id) => write!(f, "the access key {id}"),
            Self::SshKey(id) => write!(f, "the SSH key {id}"),
            Self::Certificate(id) => write!(f, "the signing certificate {id}"),
            Self::MfaDevice(serial) => write!(f, "the MFA device {serial:?}"),
            Self::ServiceCredential(id) => write!(f, "the service credential {id}"),
            Self::Version(id) => write!(f, "the version {id}"),
            Self::Member(user) => write!(f, "the member {user:?}"),
            Self::UsedBy(kind, name) => write!(f, "a link to {}", kind.named(name)),
            Self::BoundaryOf(kind, name) => write!(f, "its use as the permissions boundary of {}", kind.named(name)),
        }
    }
}

fn seen<T>(listing: IamResult<Vec<T>>, holding: impl Fn(T) -> Holding) -> IamResult<Vec<Holding>> {
    Ok(listing.found()?.into_iter().flatten().map(holding).collect())
}

/// Takes a denied listing as empty. IAM then still refuses the delete, with its own message.
fn unless_denied(holdings: IamResult<Vec<Holding>>) -> IamResult<Vec<Holding>> {
    holdings.or_else(|error| if error.is_denied() { Ok(Vec::new()) } else { Err(error) })
}

fn listed<T>(listing: IamResult<Vec<T>>, holding: impl Fn(T) -> Holding) -> IamResult<Vec<Holding>> {
    unless_denied(seen(listing, holding))
}

impl Iam {
    pub(super) async fn holdings(&self, about: Subject<'_>) -> IamResult<Vec<Holding>> {
        let name = about.name();
        let parts = match about {
            Subject::Entity(kind, _) => {
                let inline = listed(self.inline_names(kind, name).await, Holding::Inline)?;
                let attached = listed(self.attached(kind, name).await, Holding::Attached)?;
                let own = match kind {
                    Kind::User => {
                        let keys = self.credentials(name).await.into_iter().map(unless_denied);
                        [
                            listed(self.groups_of(name).await, Holding::InGroup)?,
                            keys.collect::<IamResult<Vec<_>>>()?.concat(),
                        ]
                        .concat()
                    }
                    Kind::Group => listed(self.members(name).await, |user| Holding::Member(user.name))?,
                    Kind::Role => self.profiles_of(name).await?,
                };
                vec![inline, attached, own]
            }
            Subject::Policy(arn) => {
                let old = self
                    .versions(arn)
                    .await
                    .map(|all| all.into_iter().filter(|version| !version.is_default_version).collect());
                vec![
                    listed(self.holders_of(arn).await, |(kind, name)| Holding::UsedBy(kind, name))?,
                    self.bounded_by(arn).await?,
                    listed(old, |version| Holding::Version(version.version_id.unwrap_or_default()))?,
                ]
            }
            Subject::Profile(_) => vec![
                self.profile(name)
                    .await?
                    .and_then(|(_, role)| role)
                    .map(|role| Holding::UsedBy(Kind::Role, role))
                    .into_iter()
                    .collect(),
            ],
            Subject::Caller => Vec::new(),
        };
        Ok(parts.concat())
    }

    pub(crate) async fn profiles_of(&self, role: &str) -> IamResult<Vec<Holding>> {
        let about = Kind::Role.named(role);
        let profiles =
            pages!(self, about, list_instance_profiles_for_role(role_name = role), |page| page.instance_profiles);
        listed(profiles, |profile| Holding::InProfile(profile.instance_profile_name))
    }

    /// The users and roles that have the policy as their boundary. moto also lists those who only have it attached, so
    /// each is read.
    pub(crate) async fn bounded_by(&self, arn: &str) -> IamResult<Vec<Holding>> {
        let candidates = self.users_of(arn, PolicyUsageType::PermissionsBoundary).await;
        let mut bounded = Vec::new();
        for holding in listed(candidates, |(kind, name)| Holding::BoundaryOf(kind, name))? {
            let Holding::BoundaryOf(kind, name) = &holding else { continue };
            let entity = self.entity(*kind, name).await;
            if entity.is_err()
                || entity.is_ok_and(|found| found.is_some_and(|one| one.boundary.eq_ignore_ascii_case(arn)))
            {
                bounded.push(holding);
            }
        }
        Ok(bounded)
    }

    /// One listing for each way of signing in.
    pub(crate) async fn credentials(&self, user: &str) -> [IamResult<Vec<Holding>>; 5] {
        let about = Kind::User.named(user);
        let keys = pages!(self, about, list_access_keys(user_name = user), |page| page.access_key_metadata);
        let ssh_keys = pages!(self, about, list_ssh_public_keys(user_name = user), |page| page
            .ssh_public_keys
            .into_iter()
            .flatten());
        let certificates = pages!(self, about, list_signing_certificates(user_name = user), |page| page.certificates);
        let devices = pages!(self, about, list_mfa_devices(user_name = user), |page| page.mfa_devices);
        [
            seen(send!(self, about, get_login_profile(user_name = user)).map(|_| vec![()]), |()| Holding::Password),
            seen(keys, |key| Holding::AccessKey(key.access_key_id.unwrap_or_default())),
            seen(ssh_keys, |key| Holding::SshKey(key.ssh_public_key_id)),
            seen(certificates, |certificate| Holding::Certificate(certificate.certificate_id)),
            seen(devices, |device| Holding::MfaDevice(device.serial_number)),
        ]
    }

    /// Listed apart from the other credentials, since few users have any and not every IAM-compatible server has the
    /// call.
    pub(super) async fn service_credentials(&self, user: &str) -> IamResult<Vec<Holding>> {
        let reply = send!(self, Kind::User.named(user), list_service_specific_credentials(user_name = user));
        let credentials = reply.map(|reply| reply.service_specific_credentials.unwrap_or_default());
        listed(credentials, |credential| Holding::ServiceCredential(credential.service_specific_credential_id))
    }
}

impl Subject<'_> {
    /// `None` for what is not a grant, such as a key.
    pub(crate) fn link(self, holding: &Holding) -> Option<Link> {
        let (Subject::Entity(kind, name), holding) = from_the_holder(self, holding) else { return None };
        let holder = kind.in_catalog().named(name);
        match holding {
            Holding::Inline(name) => Some(Link::Inline { name: holder.kind.name(&name), on: holder }),
            Holding::Attached(arn) => Some(Link::Attached { to: holder, policy: ObjectKind::Policy.named(&arn) }),
            Holding::InGroup(group) => Some(Link::Member { user: holder, group: ObjectKind::Group.named(&group) }),
            Holding::InProfile(name) => {
                Some(Link::Member { user: holder, group: ObjectKind::InstanceProfile.named(&name) })
            }
            _ => None,
        }
    }

    pub(crate) fn object(self, scope: &Scope) -> Option<ObjectId> {
        let kind = match self {
            Self::Entity(kind, _) => kind.in_catalog(),
            Self::Policy(_) => ObjectKind::Policy,
            Self::Profile(_) => ObjectKind::InstanceProfile,
            Self::Caller => return None,
        };
        Some(ObjectId { entity: kind.named(self.name()), scope: scope.clone() })
    }

    /// `None` for a policy's version.
    pub(crate) fn tie(self, holding: &Holding, scope: &Scope) -> Option<Tie> {
        let object = self.object(scope)?;
        Some(match holding {
            Holding::BoundaryOf(kind, name) => Tie::Boundary { of: kind.named(name).object(scope)?, policy: object },
            Holding::Password => Tie::Credential { id: self.name().to_owned(), of: object },
            Holding::AccessKey(id)
            | Holding::SshKey(id)
            | Holding::Certificate(id)
            | Holding::MfaDevice(id)
            | Holding::ServiceCredential(id) => Tie::Credential { of: object, id: id.clone() },
            _ => Tie::Grant(Grant { link: self.link(holding)?, scope: scope.clone() }),
        })
    }
}

/// A link between two objects can be seen from either. This gives the side that IAM's calls take.
pub(super) fn from_the_holder<'a>(about: Subject<'a>, holding: &'a Holding) -> (Subject<'a>, Holding) {
    let other = about.name().to_owned();
    match (about, holding) {
        (_, Holding::Member(user)) => (Kind::User.named(user), Holding::InGroup(other)),
        (Subject::Profile(_), Holding::UsedBy(kind, role)) => (kind.named(role), Holding::InProfile(other)),
        (_, Holding::UsedBy(kind, name)) => (kind.named(name), Holding::Attached(other)),
        _ => (about, holding.clone()),
    }
}
