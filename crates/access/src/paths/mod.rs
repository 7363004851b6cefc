//! Who can become an administrator, and how. A path is only described here; nothing takes it.
//!
//! A step counts if it is effectively allowed on a target that is in view, and its precondition holds.

mod asking;
mod creation;
mod edits;
mod entries;
mod graph;
mod index;
mod latent;
mod near;
mod object;
mod outline;
mod pairs;
mod search;
mod steps;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use steadyiam_catalog::ObjectId;

use crate::document::{HeldPolicy, Origin};
use crate::estate::{Estate, Principal};
use crate::rules::Assume;
use asking::Asker;
use edits::Editing;
use graph::{Graph, Hop};
use near::RolesWithPaths;
pub use outline::OutlineCache;
use search::Routes;
use steps::{Aim, name_of};

/// The most steps of one path that are listed.
const MOST_STEPS: usize = 32;
const GAVE_UP: &str = "the search for paths reached its limit";

#[derive(Clone)]
pub struct Party {
    pub arn: String,
    pub label: String,
}

#[derive(Clone)]
pub struct PathStep {
    pub from: Party,
    /// The principal that `from` acts as afterwards, or for an edit the one that it has given more access.
    pub to: Party,
    pub is_edit: bool,
    pub actions: Vec<&'static str>,
    /// The resource of the first action.
    pub resource: String,
    /// Such as `assume role "deploy"`.
    pub words: String,
}

#[derive(Clone, Default)]
pub struct Path {
    /// The steps in order. Only a very long path is cut short; `length` has the full count.
    pub steps: Vec<PathStep>,
    pub length: usize,
    /// The account in which the path ends with administrator access.
    pub account: String,
    pub(crate) origins: Vec<Rc<Origin>>,
    /// The origins that make the steps' preconditions hold, such as a trust policy.
    pub(crate) openings: Vec<Rc<Origin>>,
    pub(crate) is_sensitive: bool,
    /// Which policy on the way cannot be evaluated, and why.
    pub(crate) doubt: Option<String>,
}

pub(crate) struct Paths<'e> {
    asker: Asker<'e>,
    graph: Graph<'e>,
    /// For each account, the routes to its administrators.
    routes: Vec<(String, Routes)>,
    /// Each principal's nodes. A policy has one for each kind of holder that is not in view.
    nodes: BTreeMap<&'e ObjectId, Vec<usize>>,
    /// The nodes for which the search may have missed a path. `None` if the budget ran out, so that any may have one.
    unfinished: Option<Routes>,
    roles_with_paths: RolesWithPaths<'e>,
}

fn to_administrators<'e>(graph: &mut Graph<'e>, asker: &Asker<'e>) -> Vec<(String, Routes)> {
    graph.seal();
    let mut goals = BTreeMap::<&str, Vec<usize>>::new();
    for (at, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.is_administrator) {
        goals.entry(node.principal.account()).or_default().push(at);
    }
    goals.into_iter().map(|(account, all)| (account.to_owned(), Routes::to(all, graph, asker, &|_| false))).collect()
}

impl<'e> Paths<'e> {
    /// Searches the whole estate. With [`Assume::Widest`] the result has every path that may exist.
    pub(crate) fn of(estate: &'e Estate, survey: &'e OutlineCache, assume: Assume) -> Self {
        let asker = Asker::new(estate, survey, assume);
        let editing = Editing::new(&asker);
        let mut graph = Graph::of(&asker, &editing);
        let mut routes = to_administrators(&mut graph, &asker);
        let has_path = HashSet::from_iter(routes.iter().flat_map(|(_, routes)| routes.0.keys().copied()));
        let edited = pairs::add_edited(&mut graph, &asker, &editing, &has_path);
        graph.seal();
        if !edited.is_empty() {
            let goals = Vec::from_iter((0..graph.nodes.len()).filter(|node| graph.nodes[*node].is_administrator));
            let nearest = Routes::to(goals, &graph, &asker, &|_| false);
            if pairs::join(&mut graph, &asker, &edited, &|node| Some(nearest.0.get(&node)?.distance)) {
                let joined = to_administrators(&mut graph, &asker);
                // A search that ran out of budget has fewer paths than the first one.
                routes = if asker.is_spent() { routes } else { joined };
            }
        }
        let alone = graph.cut_short.iter().filter(|(_, editor)| editor.is_none()).map(|(node, _)| *node);
        let cut_short = alone.chain(pairs::unfinished(&graph, &asker, &edited));
        let unfinished = Some(Routes::to(cut_short, &graph, &asker, &|_| false)).filter(|_| !asker.is_spent());
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for (at, id) in graph.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.id?))) {
            nodes.entry(id).or_default().push(at);
        }
        let reached = routes.iter().flat_map(|(_, routes)| &routes.0).map(|(node, one)| (one.distance, *node));
        let roles_with_paths = RolesWithPaths::of(
            &asker,
            BTreeSet::from_iter(reached).into_iter().filter_map(|(_, node)| graph.nodes[node].id),
        );
        drop(editing);
        Self { asker, graph, routes, nodes, unfinished, roles_with_paths }
    }

    /// Whether something is unknown, so that a search with [`Assume::Widest`] could find more paths.
    pub(crate) fn has_doubt(&self) -> bool {
        let estate = self.asker.estate;
        let of_principals = estate.principals.values().flat_map(Principal::policies);
        let mut all = of_principals.chain(estate.resources.values().flat_map(|resource| &resource.policies));
        self.asker.has_doubt.get()
            || self.graph.nodes.iter().any(|node| node.principal.origin.is_none() || node.has_unread_boundary)
            || all.any(|held| held.document.read().is_err())
    }

    /// Why the principal may have a path that was not found. `None` if its search was complete.
    pub(crate) fn unfinished(&self, id: &ObjectId) -> Option<&'static str> {
        let is_open = |node: &usize| self.unfinished.as_ref().is_none_or(|routes| routes.0.contains_key(node));
        self.nodes.get(id)?.iter().any(is_open).then_some(GAVE_UP)
    }

    /// The accounts in which the principal is or can become an administrator, each with the number of steps. The
    /// nearest comes first.
    pub(crate) fn accounts(&self, id: &ObjectId) -> Vec<(usize, &str)> {
        let nodes = self.nodes.get(id).map_or(&[][..], Vec::as_slice);
        let mut all = Vec::new();
        for (account, routes) in &self.routes {
            let distance = nodes.iter().filter_map(|node| Some(routes.0.get(node)?.distance)).min();
            all.extend(distance.map(|distance| (distance, account.as_str())));
        }
        all.sort_unstable();
        all
    }

    pub(crate) fn latent(&self, id: &ObjectId) -> Option<String> {
        let actor = self.actor(id)?;
        self.asker.latent(actor).or_else(|| self.roles_with_paths.latent(&self.asker, actor))
    }

    /// The role-passing steps for which the principal holds either `iam:PassRole` or the other actions.
    pub(crate) fn halves(&self, id: &ObjectId) -> BTreeMap<(usize, bool, &'e str), String> {
        self.actor(id).map(|actor| self.roles_with_paths.halves(&self.asker, actor)).unwrap_or_default()
    }

    fn actor(&self, id: &ObjectId) -> Option<&Principal> {
        Some(&self.graph.nodes[*self.nodes.get(id)?.first()?].principal)
    }

    /// The principal's shortest path to an administrator of `account`. It has no steps if the principal is one.
    pub(crate) fn path(&self, id: &ObjectId, account: &str) -> Option<Path> {
        let (_, routes) = self.routes.iter().find(|(other, _)| other == account)?;
        let lengths = self.nodes.get(id)?.iter().filter_map(|node| Some((routes.0.get(node)?.distance, *node)));
        let (length, start) = lengths.min()?;
        let (end, hops) = routes.first(start, MOST_STEPS);
        let principal = |node: usize| &*self.graph.nodes[node].principal;
        let deciding = |node: usize, actions| {
            self.asker.layers(principal(node)).filter(move |held| self.asker.outline(held).names(actions))
        };
        let trust = |hop: &Hop| {
            self.asker.estate.resources.get(&principal(hop.to).arn).into_iter().flat_map(|role| &role.policies)
        };
        let of_hops = hops.iter().flat_map(|hop| deciding(hop.by, hop.step.actions()).chain(trust(hop)));
        let held: Vec<&HeldPolicy> = of_hops.chain(deciding(end, !0)).collect();
        let of_parties = hops.iter().flat_map(|hop| hop.opening.origins.iter().chain(&principal(hop.to).origin));
        let unread = |owner: &Principal, held: &HeldPolicy| {
            Some(format!("{} of {} is not evaluated: {}", held.label, owner.label, held.document.read().err()?))
        };
        let mut parties = [start].into_iter().chain(hops.iter().map(|hop| hop.to)).map(principal);
        let of_trust = || {
            let held = hops.iter().flat_map(trust).find(|held| held.document.read().is_err())?;
            Some(format!("{} is not evaluated: {}", held.label, held.document.read().err()?))
        };
        Some(Path {
            steps: hops.iter().map(|hop| self.described(hop)).collect(),
            length,
            account: account.to_owned(),
            origins: held.iter().flat_map(|held| &held.origins).chain(of_parties).cloned().collect(),
            openings: hops.iter().flat_map(|hop| &hop.opening.origins).cloned().collect(),
            is_sensitive: held.iter().any(|held| held.document.is_sensitive.get()),
            doubt: parties.find_map(|one| one.policies().find_map(|held| unread(one, held))).or_else(of_trust),
        })
    }

    fn described(&self, hop: &Hop) -> PathStep {
        let party = |node: usize| {
            let Principal { arn, label, .. } = &*self.graph.nodes[node].principal;
            Party { arn: arn.clone(), label: label.clone() }
        };
        PathStep {
            from: party(hop.by),
            to: party(hop.to),
            is_edit: matches!(hop.step.aim, Aim::Edit(_)),
            actions: hop.actions.iter().map(|action| name_of(*action)).collect(),
            resource: hop.opening.object.arn.clone(),
            words: hop.step.words.replace("{}", &hop.opening.label),
        }
    }
}

impl Path {
    pub(crate) fn why_unknown(&self) -> &str {
        self.doubt.as_deref().unwrap_or("a search on the way was not decided")
    }
}
