//! Near misses: a principal can pass a role that has a path, or meet its trust by tagging, but no step of the table
//! shows a way to use that.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::ObjectId;
use steadyiam_policy::access::layered::fits;

use super::asking::Asker;
use super::entries::is_protected;
use super::index::longest_part;
use super::object::{Object, PASSED_TO};
use super::steps::{Aim, Step, TABLE, WayIn, name_of};
use crate::estate::Principal;

/// The most roles that one principal is tried against.
const MOST_TARGETS: usize = 50;
const OWN_TAGS: &str = "aws:principaltag/";

/// The roles that have a path, the nearest first.
pub(super) struct RolesWithPaths<'e> {
    roles: Vec<(&'e ObjectId, &'e Principal)>,
    /// The roles' paths and names, one on each line, for one substring search of all. `starts` has each line's offset.
    names: String,
    starts: Vec<usize>,
    /// A role whose trust policy tests the caller's tags.
    testing_tags: Option<&'e Principal>,
}

fn name_in(role: &Principal) -> &str {
    role.arn.split_once(":role/").map_or("", |(_, name)| name)
}

fn passing() -> impl Iterator<Item = (&'static Step, WayIn)> {
    TABLE.steps.iter().filter_map(|step| match step.aim {
        Aim::Enter(entry @ WayIn::Passed(..)) => Some((step, entry)),
        _ => None,
    })
}

impl<'e> RolesWithPaths<'e> {
    pub(super) fn of(asker: &Asker<'e>, ids: impl Iterator<Item = &'e ObjectId>) -> Self {
        let trust = |role: &Principal| asker.estate.resources.get(&role.arn);
        let roles = ids.map(|id| (id, &asker.estate.principals[id])).filter(|(_, one)| trust(one).is_some());
        let roles = Vec::from_iter(roles.filter(|(_, role)| !is_protected(role)));
        let tests_tags = |role: &&Principal| {
            trust(role).iter().flat_map(|one| &one.policies).any(|held| held.document.mentions(OWN_TAGS))
        };
        let (mut names, mut starts) = (String::new(), Vec::new());
        for (_, role) in &roles {
            starts.push(names.len());
            names.extend([name_in(role), "\n"]);
        }
        Self { names, starts, testing_tags: roles.iter().map(|(_, role)| *role).find(tests_tags), roles }
    }

    /// The roles that the actor's `iam:PassRole` patterns may cover. `pass` is that action's index.
    fn passable(&self, asker: &Asker<'e>, actor: &Principal, pass: usize) -> Vec<(&'e ObjectId, &'e Principal)> {
        let patterns = asker.patterns(actor, 1 << pass);
        let names = patterns.iter().map(|pattern| pattern.split_once(":role/").map_or("*", |(_, name)| name));
        let mut places = BTreeSet::new();
        for name in names.filter(|_| !self.roles.is_empty()) {
            // One search of all the names costs far less than one for each.
            let found = self.names.match_indices(longest_part(name));
            let found = found.map(|(at, _)| self.starts.partition_point(|start| *start <= at) - 1);
            let is_covered =
                |place: &usize| self.roles[*place].1.home == actor.home && fits(name, name_in(self.roles[*place].1));
            let mut last = None;
            places.extend(
                found.filter(|place| last.replace(*place) != Some(*place)).filter(is_covered).take(MOST_TARGETS),
            );
        }
        places.into_iter().take(MOST_TARGETS).map(|place| self.roles[place]).collect()
    }

    /// For a principal that holds no whole step, a sentence on its near miss, if it has one.
    pub(super) fn latent(&self, asker: &Asker<'e>, actor: &Principal) -> Option<String> {
        self.by_passing(asker, actor).or_else(|| self.by_tagging(asker, actor))
    }

    fn by_passing(&self, asker: &Asker<'e>, actor: &Principal) -> Option<String> {
        let pass = passing().next()?.0.on_target[0][0];
        let (_, role) = self.passable(asker, actor, pass).into_iter().find(|(_, role)| {
            let mut services =
                asker.estate.resources[&role.arn].policies.iter().flat_map(|held| held.document.services());
            services
                .any(|service| asker.resource(actor, pass, &Object::of(role).with(PASSED_TO, Some(service))).is_some())
        })?;
        Some(format!("It can pass {}, which has a path, but holds no known way to make a service use it.", role.label))
    }

    fn by_tagging(&self, asker: &Asker<'e>, actor: &Principal) -> Option<String> {
        let any = Object { is_open: true, ..Object::at(&format!("arn:*:iam::{}:*", actor.account())) };
        let action = name_of(TABLE.tagging.clone().find(|action| asker.resource(actor, *action, &any).is_some())?);
        let own = || actor.policies().find(|held| asker.outline(held).lines.iter().any(|line| line.reads_tags));
        let tester = self
            .testing_tags
            .map(|role| format!("the trust of {}", role.label))
            .or_else(|| Some(own()?.label.to_string()))?;
        Some(format!("It holds {action}, and {tester} tests a principal's tags."))
    }

    /// The role-passing steps for which the actor holds `iam:PassRole` or else all the other actions, each in words. A
    /// policy that cannot be read may grant the missing half.
    ///
    /// The key is the step's position, whether the other actions are held, and the role's ARN.
    pub(super) fn halves(&self, asker: &Asker<'e>, actor: &Principal) -> BTreeMap<(usize, bool, &'e str), String> {
        let mut all = BTreeMap::new();
        for (step, entry) in passing() {
            let (pass, has_rest) = (step.on_target[0][0], asker.elsewhere(actor, step).is_some());
            let near = self.roles.iter().copied().filter(|(_, role)| role.home == actor.home).take(MOST_TARGETS);
            for (id, role) in if has_rest { near.collect() } else { self.passable(asker, actor, pass) } {
                for opening in asker.openings(step, entry, id, role) {
                    if has_rest || asker.resource(actor, pass, &opening.object).is_some() {
                        all.insert(
                            (step.position, has_rest, role.arn.as_str()),
                            step.words.replace("{}", &opening.label),
                        );
                    }
                }
            }
        }
        all
    }
}
