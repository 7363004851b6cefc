//! What resources' configurations list as they are written, before `ignore_changes`. Pure.
//!
//! Under `ignore_changes`, core hands a plan the stored value as if it were configured, and that must not count as wanting
//! it. Only validation sees the configuration as it is written, and it does not say which resource that is.

use std::collections::BTreeMap;

use steadyiam_catalog::{GrantSet, Members, Ownership, Site};
use steadyiam_terraform::Object;

use super::ignoring::Ignored;
use crate::digest;

/// What one resource's configuration wants of one set.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Desired {
    /// A member's document is empty unless that is wanted too.
    pub(crate) members: Members,
    /// The planned value is the configured one.
    pub(crate) is_as_planned: bool,
}

/// The type, the attribute, and the set if its owner is written.
type Key = (String, &'static str, Option<GrantSet>);

/// For each configuration that sets the attribute, its members and the digests of their documents.
#[derive(Default)]
pub(crate) struct AsWritten(BTreeMap<Key, Vec<Members>>);

fn digests(ownership: &Ownership, config: &Object) -> Members {
    ownership.members(config).into_iter().map(|(member, document)| (member, digest(&document))).collect()
}

impl AsWritten {
    pub(crate) fn record(&mut self, type_name: &str, ownership: &Ownership, config: &Object, site: &Site) {
        if ownership.refreshed_attribute().is_some() && ownership.is_set_in(config) {
            let all =
                self.0.entry((type_name.to_owned(), ownership.attribute(), ownership.set(config, site))).or_default();
            let members = digests(ownership, config);
            if !all.contains(&members) {
                all.push(members);
            }
        }
    }

    /// `None` if the configuration as written does not set the attribute. `config` is as a plan or an apply gets it.
    pub(crate) fn desired(
        &self,
        (type_name, ownership, site): (&str, &Ownership, &Site),
        planned: &Object,
        config: &Object,
        ignored: Ignored,
    ) -> Option<Desired> {
        if !ownership.is_set_in(config) {
            return None;
        }
        let mut members = ownership.members(planned);
        let written = |set| self.0.get(&(type_name.to_owned(), ownership.attribute(), set));
        let own = ownership.set(planned, site).and_then(|set| written(Some(set)));
        // A configuration whose owner has a generated name can be any resource's.
        let written = own.or_else(|| written(None).filter(|_| ignored != Ignored::Yes)).map_or(&[][..], Vec::as_slice);
        // An apply gets the configuration as it is written, beside a plan that has ignored it.
        let given = digests(ownership, config);
        if ignored == Ignored::No || (written.contains(&given) && given.keys().eq(members.keys())) {
            return Some(Desired { members, is_as_planned: true });
        }
        members.values_mut().for_each(String::clear);
        if ownership.can_mirror() {
            let set = ownership.set(planned, site).filter(|_| !written.is_empty())?;
            members.retain(|member, _| {
                written.iter().flat_map(Members::keys).any(|name| set.grant(name) == set.grant(member))
            });
        }
        Some(Desired { members, is_as_planned: false })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use steadyiam_catalog::{Home, ownerships};
    use steadyiam_terraform::Value;

    use super::*;

    #[test]
    fn a_value_that_core_put_in_place_of_the_written_one_is_not_wanted() {
        let site = Site::new(Home::Account("1".to_owned()));
        let ownership = &ownerships("aws_iam_role")[1];
        let role =
            |name, arns| Object::from_value(Value::from(json!({"name": name, "managed_policy_arns": arns}))).unwrap();
        let planned = role("r", json!(["a", "b"]));
        for (written, ignored, wanted) in [
            (role("r", json!(null)), Ignored::Perhaps, None),
            (role("other", json!(["a", "b"])), Ignored::Perhaps, None),
            (role("r", json!(["a", "b"])), Ignored::Yes, Some(("ab", true))),
            (role("r", json!(["a", "c"])), Ignored::Yes, Some(("a", false))),
            (role("r", json!(null)), Ignored::No, Some(("ab", true))),
        ] {
            let mut all = AsWritten::default();
            all.record("t", ownership, &written, &site);
            let in_apply = Some(&written).filter(|_| ignored == Ignored::Yes);
            for config in [&planned].into_iter().chain(in_apply) {
                let desired = all.desired(("t", ownership, &site), &planned, config, ignored);
                let desired =
                    desired.map(|desired| (String::from_iter(desired.members.into_keys()), desired.is_as_planned));
                assert_eq!(
                    desired,
                    wanted.map(|(names, is_as_planned)| (names.to_owned(), is_as_planned)),
                    "{written:?}"
                );
            }
        }

        // A role that sets nothing wants nothing, whatever another role with a generated name sets.
        let mut all = AsWritten::default();
        all.record("t", ownership, &role("", json!(["a"])), &site);
        assert_eq!(all.desired(("t", ownership, &site), &planned, &role("", json!(null)), Ignored::Perhaps), None);
    }
}
