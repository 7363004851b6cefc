//! The changes that could give a principal more, and what it would hold after each.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use steadyiam_catalog::{ObjectId, ObjectKind};
use steadyiam_policy::Arn;
use steadyiam_policy::access::layered::fits;

use super::asking::{Asker, BOUNDARY, Object, is_user, partition_of};
use super::entries::{Opening, is_protected, object_of};
use super::steps::{Change, Holder, Step};
use crate::document::{Document, Held};
use crate::estate::{ATTACHED_POLICY, Principal};

/// Of the policies in view that no condition names, those that are tried where a condition on the policy stands in the way.
const MOST_UNNAMED_POLICIES: usize = 8;

pub(super) enum Effect<'e> {
    Add(Held),
    Join(&'e ObjectId, &'e Principal),
    /// A managed policy gets this text.
    Replace(Rc<str>, Rc<Document>),
    Unbound,
    /// By its place among the identity policies.
    Remove(usize),
    Leave(&'e ObjectId, &'e Principal),
    Create(Box<Principal>),
}

type Listed<'e> = Vec<(&'e ObjectId, &'e Principal)>;

pub(super) struct Editing<'a, 'e> {
    asker: &'a Asker<'e>,
    /// By account, the groups and the policies that have some step's action, the most powerful first.
    useful: OnceCell<BTreeMap<(&'e str, ObjectKind), Listed<'e>>>,
}

fn has_deny(held: &Held) -> bool {
    held.document.read().is_ok_and(|read| read.denies)
}

fn opening(object: Object, label: String) -> Opening {
    Opening { object, label, origins: Vec::new() }
}

fn of_aws(name: &str, beside: &Principal) -> String {
    format!("arn:{}:iam::aws:policy/{name}", partition_of(beside))
}

fn pattern_for(noun: &str, beside: &Principal) -> String {
    format!("arn:{}:iam::{}:{noun}/*", partition_of(beside), beside.account())
}

/// The managed policies that it holds, and that its account can edit.
pub(super) fn editable(subject: &Principal) -> impl Iterator<Item = (&Rc<str>, &Held)> {
    let all = subject.policies().filter_map(|held| Some((held.policy.as_ref()?, held)));
    all.filter(|(arn, _)| Arn::parse(arn).is_some_and(|arn| arn.account != "aws"))
}

impl<'a, 'e> Editing<'a, 'e> {
    pub(super) fn new(asker: &'a Asker<'e>) -> Self {
        Self { asker, useful: OnceCell::new() }
    }

    fn useful(&self, kind: ObjectKind, account: &'a str) -> &[(&'e ObjectId, &'e Principal)] {
        let useful = self.useful.get_or_init(|| {
            let all = self.asker.estate.principals.iter();
            let all = all.filter(|(id, _)| [ObjectKind::Group, ObjectKind::Policy].contains(&id.entity.kind));
            let mut all = Vec::from_iter(all.filter(|(_, one)| self.asker.granted(one) != 0));
            all.sort_by_cached_key(|(_, one)| self.asker.granted(one).count_zeros());
            let mut useful = BTreeMap::<_, Vec<_>>::new();
            all.into_iter()
                .for_each(|(id, one)| useful.entry((one.account(), id.entity.kind)).or_default().push((id, one)));
            useful
        });
        useful.iter().find(|(key, _)| **key == (account, kind)).map_or(&[], |(_, all)| all)
    }

    fn groups(&self, subject: &Principal) -> Listed<'e> {
        subject.groups.iter().filter_map(|id| self.asker.estate.principals.get_key_value(id)).collect()
    }

    /// What conditions on the editor's side compare `key` with.
    fn values(&self, editor: &Principal, key: &str) -> Vec<String> {
        self.asker.layers(editor).flat_map(|held| held.document.values_of(key)).collect()
    }

    /// `own` is the subject in words.
    pub(super) fn edits(
        &self,
        (step, change): (&Step, Change),
        editor: &Principal,
        subject: &'a Principal,
        own: &str,
    ) -> Vec<(Opening, Effect<'e>)> {
        let everything = &self.asker.survey.everything;
        let is_own = |holder: Holder| holder != Holder::Group && (holder == Holder::User) == is_user(subject);
        // Each with its words, and a group's ARN.
        let holders = |holder: Holder| match holder {
            Holder::Group => Vec::from_iter(
                self.groups(subject).iter().map(|(_, one)| (Object::at(&one.arn), one.label.clone(), Some(&*one.arn))),
            ),
            _ if is_own(holder) && !is_protected(subject) => vec![(object_of(subject), own.to_owned(), None)],
            _ => Vec::new(),
        };
        let has_all = subject.identity.iter().any(|held| held.is(everything));
        let mut all = Vec::new();
        match change {
            Change::Write(_) | Change::Attach(_) | Change::AttachNew(_) | Change::Join if has_all => {}
            Change::Write(holder) => {
                for (object, label, _) in holders(holder) {
                    all.push((opening(object, label), Effect::Add(everything.clone())));
                }
            }
            Change::Attach(holder) | Change::AttachNew(holder) => {
                for (object, label, _) in holders(holder) {
                    let is_new = change == Change::AttachNew(holder);
                    for held in if is_new { self.creatable(step, editor) } else { self.attachable(editor, subject) } {
                        let object = object.clone().with(ATTACHED_POLICY, held.policy.as_deref());
                        all.push((opening(object, format!("{} to {label}", held.label)), Effect::Add(held)));
                    }
                }
            }
            Change::Join => {
                let groups = self.useful(ObjectKind::Group, subject.account()).iter();
                for &(id, group) in groups.filter(|(id, _)| is_user(subject) && !subject.groups.contains(id)) {
                    let label = format!("{own} to {}", group.label);
                    all.push((opening(Object::at(&group.arn), label), Effect::Join(id, group)));
                }
            }
            Change::Rewrite | Change::Revert => {
                for (arn, held) in editable(subject) {
                    let stored = self.asker.estate.footholds.versions.get(&**arn).into_iter().flatten();
                    let texts = if change == Change::Revert { stored.collect() } else { vec![&everything.document] };
                    for text in texts {
                        let opening = opening(self.policy_at(arn), held.label.to_string());
                        all.push((opening, Effect::Replace(arn.clone(), text.clone())));
                    }
                }
            }
            Change::Unbound(holder) | Change::Rebound(holder) => {
                for (object, label, _) in holders(holder).into_iter().filter(|_| !subject.boundary.is_empty()) {
                    let widest = of_aws("AdministratorAccess", subject);
                    let object =
                        if change == Change::Rebound(holder) { object.with(BOUNDARY, Some(&widest)) } else { object };
                    all.push((opening(object, label), Effect::Unbound));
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
                            all.push((opening(object, format!("{}{label}", held.label)), Effect::Remove(place)));
                        }
                    }
                }
            }
            Change::Leave => {
                for (id, group) in self.groups(subject).into_iter().filter(|(_, one)| one.identity.iter().any(has_deny))
                {
                    let label = format!("{own} from {}", group.label);
                    all.push((opening(Object::at(&group.arn), label), Effect::Leave(id, group)));
                }
            }
            Change::Create(holder) if std::ptr::eq(editor, subject) => all = self.new_principals(step, holder, editor),
            Change::Create(_) => {}
        }
        all
    }

    fn policy_at(&self, arn: &str) -> Object {
        Object { tags: self.asker.estate.policy_at(arn).map(|policy| policy.tags.clone()), ..Object::at(arn) }
    }

    fn attachable(&self, editor: &Principal, subject: &'a Principal) -> Vec<Held> {
        let survey = self.asker.survey;
        let known = [("AdministratorAccess", &survey.everything), ("IAMFullAccess", &survey.all_of_iam)];
        let known = known.map(|(name, held)| {
            Held::new(held.document.clone(), format!("policy {name:?}"), Vec::new()).managed(&of_aws(name, editor))
        });
        let (patterns, mut all) = (self.values(editor, ATTACHED_POLICY), Vec::from(known));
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

    /// Only a condition on the attached policy makes it worth creating one.
    fn creatable(&self, step: &Step, editor: &Principal) -> Vec<Held> {
        let mut patterns = self.values(editor, ATTACHED_POLICY);
        patterns.extend((!patterns.is_empty()).then(|| pattern_for("policy", editor)));
        let own = patterns
            .iter()
            .filter_map(|pattern| pattern.split_once(":policy/"))
            .filter(|(start, _)| !start.ends_with(":aws"));
        let objects =
            own.map(|(_, rest)| Object::at(&pattern_for("policy", editor).replace("/*", &format!("/{rest}"))));
        let arns = objects.filter_map(|object| self.asker.resource(editor, step.elsewhere[0][0], &object));
        let new = |arn: String| {
            Held::new(self.asker.survey.everything.document.clone(), "a new policy", Vec::new()).managed(&arn)
        };
        arns.filter(|arn| self.asker.estate.policy_at(arn).is_none()).map(new).collect()
    }

    /// Without a boundary, and with each that a condition asks for.
    fn new_principals(&self, step: &Step, holder: Holder, creator: &Principal) -> Vec<(Opening, Effect<'e>)> {
        let (asker, noun) = (self.asker, holder.noun());
        let boundary = |arn: String| {
            let arn = arn
                .replace("${aws:PrincipalAccount}", creator.account())
                .replace("::*:", &format!("::{}:", creator.account()));
            let known = asker.estate.policy_at(&arn).and_then(|policy| policy.identity.first().cloned());
            let why = format!("no source has the text of {arn}; add its stack with --with");
            Some(known.unwrap_or_else(|| asker.survey.unknown("its boundary", &why)).managed(&arn))
        };
        let mut all = Vec::new();
        for boundary in [None].into_iter().chain(self.values(creator, BOUNDARY).into_iter().map(boundary)) {
            let context = |object: Object| {
                let object = object.with(ATTACHED_POLICY, Some(&of_aws("AdministratorAccess", creator)));
                object.with(BOUNDARY, boundary.as_ref().and_then(|held| held.policy.as_deref()))
            };
            let except = ["aws-service-role", "aws-reserved"].map(|path| format!("arn:*:iam::*:role/{path}/*")).into();
            let any = context(Object { except, ..Object::at(&pattern_for(noun, creator)) });
            // The name must suit every action, so it is that of the most particular.
            for arn in step.on_target.iter().flatten().filter_map(|action| asker.resource(creator, *action, &any)) {
                let name = arn.rsplit('/').next().unwrap_or_default();
                let kind = if holder == Holder::User { ObjectKind::User } else { ObjectKind::Role };
                let id = ObjectId {
                    entity: kind.named(name),
                    scope: steadyiam_catalog::Site::new(creator.home.clone()).scope(),
                };
                let rest = arn.splitn(6, ':').last().unwrap_or_default();
                let new = Principal {
                    arn: format!("arn:{}:iam::{}:{rest}", partition_of(creator), creator.account()),
                    label: format!("the new {noun}"),
                    identity: vec![asker.survey.everything.clone()],
                    boundary: Vec::from_iter(boundary.clone()),
                    origin: creator.origin.clone(),
                    ..Principal::new(&id, partition_of(creator))
                };
                let edit = (opening(context(Object::at(&arn)), format!("a {noun}")), Effect::Create(new.into()));
                all.extend((!asker.estate.principals.contains_key(&id)).then_some(edit));
            }
        }
        all
    }

    pub(super) fn after(&self, effect: Effect<'e>, subject: &Principal) -> Principal {
        let mut new = subject.clone();
        match effect {
            Effect::Add(held) => new.identity.push(held),
            Effect::Join(id, group) => {
                new.identity.extend(group.for_member(&[]));
                new.groups.push(id.clone());
            }
            Effect::Replace(arn, text) => {
                let all = new.identity.iter_mut().chain(&mut new.boundary);
                all.filter(|held| held.policy.as_ref() == Some(&arn)).for_each(|held| held.document = text.clone());
            }
            Effect::Unbound => new.boundary.clear(),
            Effect::Remove(place) => drop(new.identity.remove(place)),
            Effect::Leave(id, group) => {
                new.identity.retain(|held| held.group.as_deref() != Some(&group.arn));
                new.groups.retain(|other| other != id);
            }
            Effect::Create(created) => new = *created,
        }
        // With everything allowed, only its Denies tell one state from another.
        let everything = &self.asker.survey.everything;
        if new.identity.iter().any(|held| held.is(everything)) {
            new.identity.retain(has_deny);
            new.identity.push(everything.clone());
        }
        new
    }
}
