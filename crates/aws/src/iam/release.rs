//! Removing one holding from an object. Each removal is remembered for a window, since a listing can still show it.

use std::time::Duration;

use super::holdings::from_the_holder;
use super::{Holding, Iam, IamResult, Kind, Subject, Tolerant};

impl Iam {
    /// Always sends the removal, and succeeds if it is already gone.
    pub(crate) async fn release(&self, about: Subject<'_>, holding: &Holding) -> IamResult<()> {
        let (about, holding) = from_the_holder(about, holding);
        let in_renamed_group =
            matches!(&holding, Holding::InGroup(group) if self.was_just_renamed(Kind::Group.named(group)));
        let iam = if self.just_released(about, &holding) {
            &self.after_write(Duration::ZERO)
        } else if self.was_just_renamed(about) || in_renamed_group {
            &self.after_write(self.settle().window())
        } else {
            self
        };
        iam.send_release(about, &holding).await
    }

    async fn send_release(&self, about: Subject<'_>, holding: &Holding) -> IamResult<()> {
        let name = about.name();
        let kind = if let Subject::Entity(kind, _) = about { Some(kind) } else { None };
        let reply = match (kind, holding) {
            (Some(Kind::User), Holding::Inline(policy)) => {
                send!(self, about, delete_user_policy(user_name = name, policy_name = policy)).map(drop)
            }
            (Some(Kind::Group), Holding::Inline(policy)) => {
                send!(self, about, delete_group_policy(group_name = name, policy_name = policy)).map(drop)
            }
            (_, Holding::Inline(policy)) => {
                send!(self, about, delete_role_policy(role_name = name, policy_name = policy)).map(drop)
            }
            (Some(Kind::User), Holding::Attached(arn)) => {
                send!(self, about, detach_user_policy(user_name = name, policy_arn = arn)).map(drop)
            }
            (Some(Kind::Group), Holding::Attached(arn)) => {
                send!(self, about, detach_group_policy(group_name = name, policy_arn = arn)).map(drop)
            }
            (_, Holding::Attached(arn)) => {
                send!(self, about, detach_role_policy(role_name = name, policy_arn = arn)).map(drop)
            }
            (_, Holding::InGroup(group)) => {
                send!(self, about, remove_user_from_group(user_name = name, group_name = group)).map(drop)
            }
            (_, Holding::InProfile(profile)) => {
                send!(self, about, remove_role_from_instance_profile(role_name = name, instance_profile_name = profile))
                    .map(drop)
            }
            (_, Holding::Password) => send!(self, about, delete_login_profile(user_name = name)).map(drop),
            (_, Holding::AccessKey(id)) => {
                send!(self, about, delete_access_key(user_name = name, access_key_id = id)).map(drop)
            }
            (_, Holding::SshKey(id)) => {
                send!(self, about, delete_ssh_public_key(user_name = name, ssh_public_key_id = id)).map(drop)
            }
            (_, Holding::Certificate(id)) => {
                send!(self, about, delete_signing_certificate(user_name = name, certificate_id = id)).map(drop)
            }
            (_, Holding::MfaDevice(serial)) => self.remove_mfa_device(name, serial).await,
            (_, Holding::ServiceCredential(id)) => send!(
                self,
                about,
                delete_service_specific_credential(user_name = name, service_specific_credential_id = id)
            )
            .map(drop),
            (_, Holding::Version(id)) => {
                send!(self, about, delete_policy_version(policy_arn = name, version_id = id)).map(drop)
            }
            (_, Holding::BoundaryOf(kind, entity)) => self.set_boundary(*kind, entity, None).await,
            (_, Holding::Member(_) | Holding::UsedBy(..)) => unreachable!("from_the_holder turns these round"),
        };
        reply.found()?;
        self.note_released(about, holding);
        Ok(())
    }

    pub(crate) fn note_released(&self, about: Subject<'_>, holding: &Holding) {
        self.calls.recent.note(&release_key(about, holding));
    }

    async fn remove_mfa_device(&self, user: &str, serial: &str) -> IamResult<()> {
        let about = Kind::User.named(user);
        send!(self, about, deactivate_mfa_device(user_name = user, serial_number = serial)).found()?;
        // Only a virtual device has such an ARN, and only it is an object to delete.
        if serial.contains(":mfa/") {
            send!(self, about, delete_virtual_mfa_device(serial_number = serial))?;
        }
        Ok(())
    }

    /// Forgets that `holding` was just released, since this process is about to add it again.
    pub(crate) fn forget_release(&self, about: Subject<'_>, holding: &Holding) {
        let (about, holding) = from_the_holder(about, holding);
        self.calls.recent.forget(&release_key(about, &holding));
    }

    /// Whether this process let go of it so lately that a listing may still show it.
    pub(super) fn just_released(&self, about: Subject<'_>, holding: &Holding) -> bool {
        let (about, holding) = from_the_holder(about, holding);
        self.calls.recent.has(&release_key(about, &holding), self.settle().window())
    }
}

fn release_key(about: Subject<'_>, holding: &Holding) -> String {
    format!("{about} released {holding}")
}
