//! The arguments of users, groups and roles.

use steadyiam_converge::PolicyText;
use steadyiam_policy::Service;
use steadyiam_terraform::{Attribute, Declaration, Field};

use super::policies;
use crate::arn::must_be_arn;
use crate::fields::{
    self, ARN, ASSUME_ROLE_POLICY, CREATE_DATE, DESCRIPTION, MAX_SESSION_DURATION, NAME, PATH, PERMISSIONS_BOUNDARY,
    UNIQUE_ID,
};
use crate::iam::Kind;
use crate::{names, tags};

pub(super) const FORCE_DESTROY: Field<bool> = Field::new("force_destroy");
pub(super) const FORCE_DETACH_POLICIES: Field<bool> = Field::new("force_detach_policies");

pub(super) fn of(kind: Kind) -> Declaration {
    let word = kind.word();
    let mut attributes = vec![
        fields::id("The name.").follows(NAME),
        ARN.computed("The ARN.").follows(NAME).follows(PATH),
        UNIQUE_ID.computed(format!("IAM's unique id for the {word}.")),
    ];
    attributes.extend(match kind {
        Kind::User => user(),
        Kind::Group => renameable(128),
        Kind::Role => role(),
    });
    attributes.extend(policies::attributes(kind));
    if kind != Kind::Group {
        attributes
            .push(PERMISSIONS_BOUNDARY.defaulting("", "The ARN of the permissions boundary.").each_text(must_be_arn));
        attributes.extend(tags::attributes());
    }
    Declaration::new(format!("aws_iam_{word}"), format!("An IAM {word}."), attributes)
        .named_by(&[NAME.name])
        .imported_by("NAME")
        .identified_by((kind != Kind::Group).then(|| fields::in_account(&[NAME.name])))
}

fn renameable(longest: usize) -> Vec<Attribute> {
    let not_empty = |name: &str| name.is_empty().then(|| "must not be empty".to_owned());
    vec![
        NAME.required("The name. A change renames it in place.")
            .each_text(not_empty)
            .each_text(names::name_rule(longest)),
        fields::path(),
    ]
}

fn user() -> Vec<Attribute> {
    let force = FORCE_DESTROY
        .defaulting(false, "On destroy, also delete its policies, keys, password and MFA devices.")
        .only_in_state();
    [renameable(64), vec![force]].concat()
}

fn role() -> Vec<Attribute> {
    let too_long = |text: &str| (text.chars().count() > 1000).then(|| "must have at most 1000 characters".to_owned());
    let own = vec![
        fields::path().replaces(),
        ASSUME_ROLE_POLICY.required("The trust policy.").means(PolicyText::on(Service::Trust)),
        DESCRIPTION.defaulting("", "A description.").each_text(too_long),
        MAX_SESSION_DURATION.defaulting(3600, "The longest session, in seconds.").between(3600, 43_200),
        FORCE_DETACH_POLICIES
            .defaulting(false, "On destroy, also remove the policies that the plan did not show.")
            .only_in_state(),
        CREATE_DATE.computed("When it was created."),
    ];
    [own, names::generatable(64).to_vec()].concat()
}
