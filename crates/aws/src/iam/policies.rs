//! Managed policies and their versions.

use std::time::Duration;

use aws_sdk_iam::types::{Policy, PolicyScopeType, PolicyUsageType, PolicyVersion};
use steadyiam_converge::PolicyText;
use steadyiam_policy::Service;
use steadyiam_terraform::{Diagnostic, Meaning, Result, StringMap};

use super::tagging::{from_sdk, to_sdk};
use super::{Holding, Iam, IamResult, Kind, Subject, Tolerant, decoded, timestamp};

const MAX_VERSIONS: usize = 5;

#[derive(Clone, Default)]
pub(crate) struct ManagedPolicy {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) arn: String,
    pub(crate) policy_id: String,
    pub(crate) description: String,
    pub(crate) attachment_count: i64,
    pub(crate) created: String,
    pub(crate) tags: StringMap,
    pub(crate) default_version: String,
}

pub(crate) struct NewPolicy {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) description: Option<String>,
    pub(crate) document: String,
    pub(crate) tags: StringMap,
}

impl From<Policy> for ManagedPolicy {
    fn from(policy: Policy) -> Self {
        let text = Option::unwrap_or_default;
        Self {
            name: text(policy.policy_name),
            path: text(policy.path),
            arn: text(policy.arn),
            policy_id: text(policy.policy_id),
            description: text(policy.description),
            attachment_count: policy.attachment_count.unwrap_or_default().into(),
            created: policy.create_date.as_ref().map(timestamp).unwrap_or_default(),
            tags: from_sdk(policy.tags),
            default_version: text(policy.default_version_id),
        }
    }
}

impl Iam {
    /// The policy, with the document of its default version.
    pub(crate) async fn policy(&self, arn: &str) -> Result<Option<(ManagedPolicy, String)>> {
        let mut pauses = self.settle().pauses();
        let mut found = self.policy_once(arn).await;
        // The version changed between the two calls, or is too new to be read. The policy itself is not gone.
        while found.as_ref().is_err_and(|error| error.is("NoSuchEntity"))
            && pauses.within(self.settle().propagation()).await
        {
            found = self.directly().policy_once(arn).await;
        }
        Ok(found?)
    }

    async fn policy_once(&self, arn: &str) -> IamResult<Option<(ManagedPolicy, String)>> {
        let about = Subject::Policy(arn);
        // The snapshot lacks a policy's tags.
        let Some(policy) = send!(self, about, get_policy(policy_arn = arn)).found()?.and_then(|reply| reply.policy)
        else {
            return Ok(None);
        };
        let policy = ManagedPolicy::from(policy);
        if let Some(document) =
            self.in_snapshot(|snapshot| snapshot.document(arn, &policy.created, &policy.default_version))
        {
            return Ok(Some((policy, document)));
        }
        let reply = send!(self, about, get_policy_version(policy_arn = arn, version_id = &policy.default_version))?;
        Ok(Some((policy, decoded(&reply.policy_version.and_then(|version| version.document).unwrap_or_default()))))
    }

    /// All managed policies under `path_prefix`, without descriptions and tags, which the listing lacks.
    pub(crate) async fn policies(&self, path_prefix: Option<String>) -> IamResult<Vec<ManagedPolicy>> {
        let pages =
            pages!(self, Subject::Caller, list_policies(set_path_prefix = path_prefix.clone()), |page| page.policies)?;
        Ok(pages.into_iter().flatten().map(ManagedPolicy::from).collect())
    }

    /// The ARN of one of the account's own policies, whatever its path.
    pub(crate) async fn own_policy_named(&self, name: &str) -> IamResult<Option<String>> {
        let pages = pages!(self, Subject::Caller, list_policies(scope = PolicyScopeType::Local), |page| page.policies)?;
        Ok(pages.into_iter().flatten().find(|policy| policy.policy_name() == Some(name)).and_then(|policy| policy.arn))
    }

    pub(crate) async fn create_policy(&self, new: &NewPolicy) -> IamResult<ManagedPolicy> {
        let reply = send!(
            self,
            Subject::Policy(&new.name),
            create_policy(
                policy_name = &new.name,
                path = &new.path,
                policy_document = &new.document,
                set_description = new.description.clone(),
                set_tags = to_sdk(&new.tags)
            )
        );
        let created = reply?.policy.map(ManagedPolicy::from).unwrap_or_default();
        self.note_new(Subject::Policy(&created.arn), &created.arn);
        Ok(created)
    }

    /// Oldest first.
    pub(super) async fn versions(&self, arn: &str) -> IamResult<Vec<PolicyVersion>> {
        let pages = pages!(self, Subject::Policy(arn), list_policy_versions(policy_arn = arn), |page| page.versions)?;
        let mut versions: Vec<PolicyVersion> = pages.into_iter().flatten().collect();
        versions.sort_by_key(|version| {
            (version.version_id().and_then(|id| id.strip_prefix('v')?.parse::<u64>().ok()), version.create_date)
        });
        Ok(versions)
    }

    /// Makes `document` the default version, after `delay` if there is one.
    pub(crate) async fn publish(&self, arn: &str, document: &str, delay: Option<Duration>) -> Result<()> {
        let version = self.add_version(arn, document, delay.is_none()).await?;
        let Some(delay) = delay else { return Ok(()) };
        if !self.settle().sleep(delay).await {
            let detail = format!("Version {version} was created, but is not the default yet. Run the apply again.");
            return Err(Diagnostic::error(format!("Interrupted while updating policy {arn:?}"), detail));
        }
        send!(self, Subject::Policy(arn), set_default_policy_version(policy_arn = arn, version_id = version))?;
        Ok(())
    }

    /// An old version goes only once IAM asks for room, so a refused document costs no history.
    async fn add_version(&self, arn: &str, document: &str, as_default: bool) -> IamResult<String> {
        let mut pauses = self.settle().pauses();
        let mut made_room = false;
        loop {
            let reply = send!(
                self,
                Subject::Policy(arn),
                create_policy_version(policy_arn = arn, policy_document = document, set_as_default = as_default),
                keep = |reply| reply.policy_version.and_then(|version| version.version_id).unwrap_or_default(),
                landed = self.newest_version_if(arn, document, as_default)
            );
            let error = match reply {
                Ok(version) => return Ok(version),
                Err(error) if error.is("LimitExceeded") && error.mentions("version") => error,
                Err(error) => return Err(error),
            };
            if std::mem::replace(&mut made_room, true) && !pauses.within(self.settle().window()).await {
                return Err(error);
            }
            let versions = self.versions(arn).await?;
            let oldest =
                versions.iter().find(|version| !version.is_default_version).and_then(PolicyVersion::version_id);
            if let Some(oldest) = oldest.filter(|_| versions.len() >= MAX_VERSIONS) {
                self.release(Subject::Policy(arn), &Holding::Version(oldest.to_owned())).await?;
            }
        }
    }

    /// After a lost reply: the id of the newest version, if that has `document`. A second copy would do no harm itself,
    /// but would push an older version out.
    async fn newest_version_if(&self, arn: &str, document: &str, is_default: bool) -> Option<String> {
        let newest = self
            .versions(arn)
            .await
            .ok()?
            .pop()
            .filter(|version| version.is_default_version == is_default)?
            .version_id?;
        let reply =
            send!(self, Subject::Policy(arn), get_policy_version(policy_arn = arn, version_id = &newest)).ok()?;
        let stored = decoded(&reply.policy_version?.document?);
        (PolicyText::on(Service::Identity).respell(&stored, document, None) == document).then_some(newest)
    }

    pub(crate) async fn holders_of(&self, arn: &str) -> IamResult<Vec<(Kind, String)>> {
        if let Some(known) = self.in_snapshot(|snapshot| snapshot.having(arn).map(<[_]>::to_vec)) {
            return Ok(known);
        }
        self.users_of(arn, PolicyUsageType::PermissionsPolicy).await
    }

    /// Who has the policy attached, or as a permissions boundary.
    pub(super) async fn users_of(&self, arn: &str, usage: PolicyUsageType) -> IamResult<Vec<(Kind, String)>> {
        pages!(
            self,
            Subject::Policy(arn),
            list_entities_for_policy(policy_arn = arn, policy_usage_filter = usage.clone()),
            |page| {
                let users =
                    page.policy_users.into_iter().flatten().filter_map(|user| Some((Kind::User, user.user_name?)));
                let groups =
                    page.policy_groups.into_iter().flatten().filter_map(|group| Some((Kind::Group, group.group_name?)));
                users.chain(groups).chain(
                    page.policy_roles.into_iter().flatten().filter_map(|role| Some((Kind::Role, role.role_name?))),
                )
            }
        )
    }
}
