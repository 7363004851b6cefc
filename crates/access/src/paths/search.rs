//! Finds every node that can reach a set of goals, by a search backwards from the goals, the nearest first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::rc::Rc;

use steadyiam_policy::Arn;

use super::asking::Asker;
use super::entries::Opening;
use super::graph::{Graph, Hop, name_key};
use super::index::{Index, RemainingPatterns};
use super::steps::{Aim, Step, TABLE, WayIn};
use crate::rules::{Assume, Target};

/// What expanding one node costs of the work budget.
const EXPANSION_COST: usize = 30;
/// Takes the place of a step's position in `waiting`, for a trust policy that admits even principals whose own policies
/// allow nothing.
const LET_IN_DIRECTLY: usize = usize::MAX;

pub(super) struct Reached {
    pub(super) distance: usize,
    /// The next node on the way to the goal, and the hops to it. `None` for a goal.
    next: Option<(usize, Vec<Hop>)>,
}

#[derive(Default)]
pub(super) struct Routes(pub(super) HashMap<usize, Reached>);

struct Search<'s, 'e> {
    graph: &'s Graph<'e>,
    asker: &'s Asker<'e>,
    is_left_out: &'s dyn Fn(usize) -> bool,
    routes: Routes,
    queue: BinaryHeap<Reverse<(usize, usize)>>,
    /// By step and class, the nodes that may still be unreached.
    waiting: HashMap<(usize, usize), Vec<usize>>,
    /// By step, the index's patterns that are still worth looking at.
    live: HashMap<usize, RemainingPatterns>,
}

impl Routes {
    pub(super) fn to<'e>(
        goals: impl IntoIterator<Item = usize>,
        graph: &Graph<'e>,
        asker: &Asker<'e>,
        is_left_out: &dyn Fn(usize) -> bool,
    ) -> Self {
        let (routes, queue, waiting, live) = Default::default();
        let mut search = Search { graph, asker, is_left_out, routes, queue, waiting, live };
        goals.into_iter().for_each(|goal| search.reach(goal, None));
        while let Some(Reverse((_, node))) = search.queue.pop().filter(|_| !asker.is_spent()) {
            search.expand(node);
        }
        search.routes
    }

    /// The goal that `node` reaches, and the hops on the way.
    pub(super) fn from(&self, node: usize) -> (usize, Vec<Hop>) {
        self.first(node, usize::MAX)
    }

    /// Like [`Self::from`], but stops once it has `most` hops, and gives the node that they lead to.
    pub(super) fn first(&self, mut node: usize, most: usize) -> (usize, Vec<Hop>) {
        let mut all = Vec::new();
        while let Some((next, hops)) = self.0.get(&node).and_then(|one| one.next.as_ref()).filter(|_| all.len() < most)
        {
            all.extend(hops.iter().cloned());
            node = *next;
        }
        (node, all)
    }
}

impl Search<'_, '_> {
    fn is_settled(&self, node: usize) -> bool {
        self.routes.0.contains_key(&node) || (self.is_left_out)(node)
    }

    fn reach(&mut self, node: usize, next: Option<(usize, Vec<Hop>)>) {
        if !self.is_settled(node) {
            self.asker.spend(1);
            let distance = next.as_ref().map_or(0, |(next, hops)| self.routes.0[next].distance + hops.len());
            self.routes.0.insert(node, Reached { distance, next });
            self.queue.push(Reverse((distance, node)));
        }
    }

    fn expand(&mut self, to: usize) {
        let (graph, asker) = (self.graph, self.asker);
        let node = &graph.nodes[to];
        node.earlier.iter().for_each(|(from, hops)| self.reach(*from, Some((to, hops.clone()))));
        let Some(id) = node.id else { return };
        asker.spend(EXPANSION_COST);
        for step in &TABLE.steps {
            let Aim::Enter(entry) = step.aim else { continue };
            for opening in asker.openings(step, entry, id, &node.principal).into_iter().map(Rc::new) {
                let hop = Hop { step, by: to, to, opening, actions: step.on_target[0].clone().into() };
                if entry == WayIn::Assumed { self.through_trust(hop) } else { self.through_holders(hop) }
            }
        }
    }

    /// The nodes of a class that are still to be reached. The list is pruned lazily: only its last node is sure to be
    /// unreached.
    fn waiting(&mut self, list: usize, index: &Index, class: usize) -> &mut Vec<usize> {
        let nodes = self.waiting.entry((list, class)).or_insert_with(|| {
            self.asker.spend(1 + index.classes[class].len() / 16);
            index.classes[class].clone()
        });
        while nodes.pop_if(|node| self.routes.0.contains_key(node) || (self.is_left_out)(*node)).is_some() {}
        nodes
    }

    fn classes(&mut self, step: &Step, index: &Index, account: &str, opening: &Opening) -> Vec<usize> {
        let (mut live, mut all, mut looks) = (self.live.remove(&step.position).unwrap_or_default(), Vec::new(), 0);
        for arn in [&opening.object.arn].into_iter().chain(&opening.object.symbol) {
            all.extend(index.holding(account, arn, &mut live, |class| {
                looks += 1;
                !self.waiting(step.position, index, class).is_empty()
            }));
        }
        self.asker.spend(looks / 4);
        self.live.insert(step.position, live);
        all
    }

    fn take(&mut self, by: usize, hop: &Hop) {
        self.reach(by, Some((hop.to, vec![Hop { by, ..hop.clone() }])));
    }

    /// Reaches the nodes that can take `hop`, for a step that the caller's own policies decide alone.
    fn through_holders(&mut self, hop: Hop) {
        let (graph, step) = (self.graph, hop.step);
        let index = graph.index(self.asker, step);
        for class in self.classes(step, index, graph.nodes[hop.to].principal.account(), &hop.opening) {
            let mut nodes = std::mem::take(self.waiting(step.position, index, class));
            let actor = nodes.last().map(|node| &graph.nodes[*node].principal);
            if let Some(actions) = actor.and_then(|actor| self.asker.takes(actor, step, &hop.opening.object)) {
                let hop = Hop { actions: actions.into(), ..hop.clone() };
                nodes.drain(..).for_each(|by| self.take(by, &hop));
            } else if actor.is_some_and(|actor| self.asker.takes_nowhere(actor, step)) {
                nodes.clear();
            }
            self.waiting.insert((step.position, class), nodes);
        }
    }

    /// Reaches the nodes that can assume the role at the end of `hop`: first those that its trust policy names, then
    /// those of the accounts that it trusts.
    fn through_trust(&mut self, hop: Hop) {
        let (graph, asker, step) = (self.graph, self.asker, hop.step);
        let is_widest = asker.assume == Assume::Widest;
        let Some(role) = asker.estate.resources.get(&graph.nodes[hop.to].principal.arn).filter(|one| one.has_document)
        else {
            // The trust policy is not in view. At its widest it trusts the whole account, and callers' policies decide.
            return if is_widest {
                self.through_holders(hop)
            };
        };
        let may_assume = |node: usize, name: Option<&str>| {
            let actor = &graph.nodes[node].principal;
            asker.may_assume(actor, name.unwrap_or(&actor.arn), step, role, &hop.opening.object)
        };
        let names = BTreeSet::from_iter(role.policies.iter().flat_map(|held| held.document.names()));
        let named = names.iter().filter_map(|name| Some((*name, graph.named.get(&name_key(name)?)?)));
        let named = Vec::from_iter(named.flat_map(|(name, nodes)| nodes.iter().map(move |node| (*node, name))));
        for (node, name) in &named {
            if !self.is_settled(*node) && may_assume(*node, Some(name)) {
                self.take(*node, &hop);
            }
        }
        let is_open =
            names.contains("*") || (is_widest && role.policies.iter().any(|held| held.document.read().is_err()));
        let account_in = |name: &&str| match Arn::parse(name) {
            Some(arn) => (arn.resource == "root").then(|| arn.account.to_owned()),
            None => Some((*name).to_owned()),
        };
        if !is_open && !names.iter().any(|name| account_in(name).is_some()) {
            return;
        }
        let index = graph.index(asker, step);
        let accounts: BTreeSet<String> = match is_open {
            true => index.accounts().map(str::to_owned).collect(),
            false => names.iter().filter_map(account_in).collect(),
        };
        let target = Target::of(role, asker.estate);
        let layers = Vec::from_iter(role.policies.iter().chain(target.controls()));
        let depends_on_caller =
            layers.iter().any(|held| asker.outline(held).lines.iter().any(|line| line.depends_on_caller()));
        for account in &accounts {
            let is_direct = is_open && *account == role.owner;
            let list = if is_direct { LET_IN_DIRECTLY } else { step.position };
            for class in
                if is_direct { index.all_of(account) } else { self.classes(step, index, account, &hop.opening) }
            {
                let (mut nodes, mut answers) = (std::mem::take(self.waiting(list, index, class)), HashMap::new());
                let is_named = |node: &usize| named.iter().any(|(other, _)| other == node);
                let first = nodes.iter().rfind(|node| !is_named(node));
                if depends_on_caller || first.is_some_and(|node| may_assume(*node, None)) {
                    asker.spend(nodes.len());
                    nodes.retain(|node| {
                        let caller_traits =
                            asker.caller_traits(layers.iter().copied(), !0, &graph.nodes[*node].principal);
                        let mut is_allowed =
                            || *answers.entry(caller_traits.clone()).or_insert_with(|| may_assume(*node, None));
                        if !self.is_settled(*node) && !is_named(node) && (!depends_on_caller || is_allowed()) {
                            self.take(*node, &hop);
                        }
                        !self.is_settled(*node)
                    });
                } else if !is_direct
                    && first.is_some_and(|node| asker.takes_nowhere(&graph.nodes[*node].principal, step))
                {
                    nodes.clear();
                }
                self.waiting.insert((list, class), nodes);
            }
        }
    }
}
