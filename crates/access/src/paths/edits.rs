//! The changes that could give a principal more, and what it would hold after each.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use steadyiam_catalog::{ObjectId, ObjectKind};
use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::fits;

use super::asking::Asker;
use super::creation::of_aws;
use super::entries::{Opening, is_protected, object_of};
use super::object::{BOUNDARY, Object};
use super::steps::{Aim, Change, IdentityKind, Step, TABLE};
use crate::document::{Document, HeldPolicy};
use crate::estate::{ATTACHED_POLICY, Principal};

/// Where an `iam:PolicyARN` condition limits attaching, the policies that it names are tried, and this many of the most
/// powerful ones in view.
const MOST_UNNAMED_POLICIES: usize = 8;

enum Alteration<'e> {
    Add(HeldPolicy),
    Join(&'e ObjectId, &'e Principal),
    /// A managed policy gets this text.
    Replace(Rc<str>, Rc<Document>),
    Unbound,
    /// The identity policy at this index is removed.
    Remove(usize),
    Leave(&'e ObjectId, &'e Principal),
    Create(Box<Principal>),
}

type Listed<'e> = Vec<(&'e ObjectId, &'e Principal)>;

pub(super) struct Editing<'a, 'e> {
    asker: &'a Asker<'e>,
    /// By account, the groups and the policies, the most powerful first.
    listed: OnceCell<BTreeMap<(&'e str, ObjectKind), Listed<'e>>>,
}

fn has_deny(held: &HeldPolicy) -> bool {
    held.document.read().is_ok_and(|read| read.denies)
}

fn opening(object: Object, label: String) -> Opening {
    Opening { object, label, origins: Vec::new() }
}

/// The principal's managed policies that its account can edit, which leaves out AWS's own.
pub(super) fn editable(subject: &Principal) -> impl Iterator<Item = (&Rc<str>, &HeldPolicy)> {
    let all = subject.policies().filter_map(|held| Some((held.policy.as_ref()?, held)));
    all.filter(|(arn, _)| Arn::parse(arn).is_some_and(|arn| arn.account != "aws"))
}

impl<'a, 'e> Editing<'a, 'e> {
    pub(super) fn new(asker: &'a Asker<'e>) -> Self {
        Self { asker, listed: OnceCell::new() }
    }

    /// The account's groups or policies that grant an action of some step.
    fn useful(&self, kind: ObjectKind, account: &str) -> &[(&'e ObjectId, &'e Principal)] {
        let all = self.listed(kind, account);
        &all[..all.partition_point(|(_, one)| self.asker.granted(one) != 0)]
    }

    fn listed(&self, kind: ObjectKind, account: &str) -> &[(&'e ObjectId, &'e Principal)] {
        let listed = self.listed.get_or_init(|| {
            let all = self.asker.estate.principals.iter();
            let all = all.filter(|(id, _)| [ObjectKind::Group, ObjectKind::Policy].contains(&id.entity.kind));
            let mut all = Vec::from_iter(all);
            all.sort_by_cached_key(|(_, one)| self.asker.granted(one).count_zeros());
            let mut listed = BTreeMap::<_, Vec<_>>::new();
            all.into_iter()
                .for_each(|(id, one)| listed.entry((one.account(), id.entity.kind)).or_default().push((id, one)));
            listed
        });
        listed.iter().find(|(key, _)| **key == (account, kind)).map_or(&[], |(_, all)| all)
    }

    fn groups(&self, subject: &Principal) -> Listed<'e> {
        subject.groups.iter().filter_map(|id| self.asker.estate.principals.get_key_value(id)).collect()
    }

    /// The edits that `editor` may make to `subject`, or with no editor those that the subject may make to itself. Each
    /// comes with its step, its target, its actions, and the subject afterwards.
    pub(super) fn allowed<'s>(
        &'s self,
        editor: Option<&'s Principal>,
        subject: &'s Principal,
    ) -> impl Iterator<Item = (&'static Step, Opening, Vec<usize>, Principal)> {
        let (actor, own) = editor.map_or((subject, "itself"), |editor| (editor, &subject.label));
        let (granted, everything) = (self.asker.granted(actor), &self.asker.survey.everything);
        let steps = TABLE.steps.iter().filter(move |step| step.is_within(granted));
        let changes =
            steps.filter_map(|step| if let Aim::Edit(change) = step.aim { Some((step, change)) } else { None });
        let edits =
            changes.flat_map(move |row| self.edits(row, actor, subject, own).into_iter().map(move |edit| (row, edit)));
        // Once an edit grants everything, other edits that only add access need not be tried.
        let (mut has_given_all, mut made) = (false, Vec::new());
        edits.filter_map(move |((step, change), (opening, alteration))| {
            let is_lesser = matches!(change, Change::CreateEmpty(kind) if made.contains(&Change::Create(kind)));
            if is_lesser || (change.is_adding() && has_given_all) {
                return None;
            }
            let actions = self.asker.takes(actor, step, &opening.object)?;
            has_given_all |= matches!(&alteration, Alteration::Add(held) if held.has_same_text(everything));
            made.push(change);
            Some((step, opening, actions, self.after(alteration, subject)))
        })
    }

    /// The edits of one step that would change `subject`, whether or not they are allowed. `own` is the subject in
    /// words, such as "itself".
    fn edits(
        &self,
        (step, change): (&Step, Change),
        editor: &Principal,
        subject: &Principal,
        own: &str,
    ) -> Vec<(Opening, Alteration<'e>)> {
        let everything = &self.asker.survey.everything;
        let is_own =
            |holder: IdentityKind| holder != IdentityKind::Group && (holder == IdentityKind::User) == subject.is_user();
        // The targets of this kind that the subject gets policies from, each with its label and, for a group, its ARN.
        let holders = |holder: IdentityKind| match holder {
            IdentityKind::Group => Vec::from_iter(
                self.groups(subject).iter().map(|(_, one)| (Object::at(&one.arn), one.label.clone(), Some(&*one.arn))),
            ),
            _ if is_own(holder) && !is_protected(subject) => vec![(object_of(subject), own.to_owned(), None)],
            _ => Vec::new(),
        };
        let has_all = subject.identity.iter().any(|held| held.has_same_text(everything));
        let mut all = Vec::new();
        match change {
            _ if change.is_adding() && has_all => {}
            Change::Write(holder) => {
                for (object, label, _) in holders(holder) {
                    all.push((opening(object, label), Alteration::Add(everything.clone())));
                }
            }
            Change::Attach(holder) | Change::AttachNew(holder) => {
                for (object, label, _) in holders(holder) {
                    let is_new = change == Change::AttachNew(holder);
                    for held in
                        if is_new { self.asker.new_policies(step, editor) } else { self.attachable(editor, subject) }
                    {
                        let object = object.clone().with(ATTACHED_POLICY, held.policy.as_deref());
                        all.push((opening(object, format!("{} to {label}", held.label)), Alteration::Add(held)));
                    }
                }
            }
            Change::Join => {
                let groups = self.useful(ObjectKind::Group, subject.account()).iter();
                for &(id, group) in groups.filter(|(id, _)| subject.is_user() && !subject.groups.contains(id)) {
                    let label = format!("{own} to {}", group.label);
                    all.push((opening(Object::at(&group.arn), label), Alteration::Join(id, group)));
                }
            }
            Change::Rewrite | Change::Revert => {
                for (arn, held) in editable(subject) {
                    let stored = self.asker.estate.footholds.versions.get(&**arn).into_iter().flatten();
                    let texts = if change == Change::Revert { stored.collect() } else { vec![&everything.document] };
                    for text in texts {
                        let opening = opening(self.policy_at(arn), held.label.to_string());
                        all.push((opening, Alteration::Replace(arn.clone(), text.clone())));
                    }
                }
            }
            Change::Unbound(holder) | Change::Rebound(holder) => {
                for (object, label, _) in holders(holder).into_iter().filter(|_| !subject.boundary.is_empty()) {
                    let widest = of_aws("AdministratorAccess", subject);
                    let object =
                        if change == Change::Rebound(holder) { object.with(BOUNDARY, Some(&widest)) } else { object };
                    all.push((opening(object, label), Alteration::Unbound));
                }
            }
            Change::DeleteDeny(holder) | Change::DetachDeny(holder) => {
                for (object, label, group) in holders(holder) {
                    for (place, held) in subject.identity.iter().enumerate().filter(|(_, held)| has_deny(held)) {
                        if held.group.as_deref() == group
                            && held.policy.is_some() == (change == Change::DetachDeny(holder))
                        {
                            let object = object.clone().with(ATTACHED_POLICY, held.policy.as_deref());
                            let label = if group.is_some() { String::new() } else { format!(" of {label}") };
                            all.push((opening(object, format!("{}{label}", held.label)), Alteration::Remove(place)));
                        }
                    }
                }
            }
            Change::Leave => {
                for (id, group) in self.groups(subject).into_iter().filter(|(_, one)| one.identity.iter().any(has_deny))
                {
                    let label = format!("{own} from {}", group.label);
                    all.push((opening(Object::at(&group.arn), label), Alteration::Leave(id, group)));
                }
            }
            Change::JoinAndWrite | Change::JoinNewAndWrite if !subject.is_user() => {}
            Change::JoinAndWrite | Change::JoinNewAndWrite => {
                let is_new = change == Change::JoinNewAndWrite;
                let widest = of_aws("AdministratorAccess", subject);
                let existing = self
                    .listed(ObjectKind::Group, subject.account())
                    .iter()
                    .map(|(_, one)| (one.arn.clone(), &*one.label));
                let new = || {
                    self.asker
                        .new_names(step, IdentityKind::Group, editor, None)
                        .into_iter()
                        .map(|arn| (arn, "a new group"))
                };
                for (arn, label) in if is_new { Vec::from_iter(new()) } else { existing.collect() } {
                    let object = Object::at(&arn).with(ATTACHED_POLICY, Some(&widest));
                    all.push((opening(object, format!("{own} to {label}")), Alteration::Add(everything.clone())));
                }
            }
            Change::Create(_) | Change::CreateEmpty(_) if !std::ptr::eq(editor, subject) => {}
            Change::Create(holder) | Change::CreateEmpty(holder) => {
                let identity = Vec::from_iter((change == Change::Create(holder)).then(|| everything.clone()));
                for (object, new) in self.asker.new_principals(step, holder, editor) {
                    let new = Principal { identity: identity.clone(), ..new };
                    all.push((opening(object, format!("a {}", holder.noun())), Alteration::Create(new.into())));
                }
            }
        }
        all
    }

    fn policy_at(&self, arn: &str) -> Object {
        Object { tags: self.asker.estate.policy_at(arn).map(|policy| policy.tags.clone()), ..Object::at(arn) }
    }

    fn attachable(&self, editor: &Principal, subject: &Principal) -> Vec<HeldPolicy> {
        let survey = self.asker.survey;
        let known = [("AdministratorAccess", &survey.everything), ("IAMFullAccess", &survey.all_of_iam)];
        let known = known.map(|(name, held)| {
            HeldPolicy::new(held.document.clone(), format!("policy {name:?}"), Vec::new())
                .managed(&of_aws(name, editor))
        });
        let (patterns, mut all) = (self.asker.values(editor, ATTACHED_POLICY), Vec::from(known));
        let is_named = |arn: &str| patterns.iter().any(|pattern| fits(pattern, arn));
        let in_view = if patterns.is_empty() { &[] } else { self.useful(ObjectKind::Policy, subject.account()) };
        self.asker.spend(in_view.len());
        for (_, (_, policy)) in
            in_view.iter().enumerate().filter(|(place, (_, one))| *place < MOST_UNNAMED_POLICIES || is_named(&one.arn))
        {
            all.extend(policy.identity.iter().map(|held| held.clone().managed(&policy.arn)));
        }
        let looked_up = self.asker.estate.footholds.attachable.iter().filter(|(arn, _)| is_named(arn));
        all.extend(looked_up.map(|(_, held)| held.clone()).filter(|held| self.asker.outline(held).granted != 0));
        all
    }

    fn after(&self, alteration: Alteration<'e>, subject: &Principal) -> Principal {
        let mut new = subject.clone();
        match alteration {
            Alteration::Add(held) => new.identity.push(held),
            Alteration::Join(id, group) => {
                new.identity.extend(group.for_member(&[]));
                new.groups.push(id.clone());
            }
            Alteration::Replace(arn, text) => {
                let all = new.identity.iter_mut().chain(&mut new.boundary);
                all.filter(|held| held.policy.as_ref() == Some(&arn)).for_each(|held| held.document = text.clone());
            }
            Alteration::Unbound => new.boundary.clear(),
            Alteration::Remove(place) => drop(new.identity.remove(place)),
            Alteration::Leave(id, group) => {
                new.identity.retain(|held| held.group.as_deref() != Some(&group.arn));
                new.groups.retain(|other| other != id);
            }
            Alteration::Create(created) => new = *created,
        }
        // Once everything is allowed, only the Denies matter. Dropping the rest makes more variants equal.
        let everything = &self.asker.survey.everything;
        if new.identity.iter().any(|held| held.has_same_text(everything)) {
            new.identity.retain(has_deny);
            new.identity.push(everything.clone());
        }
        new
    }
}
