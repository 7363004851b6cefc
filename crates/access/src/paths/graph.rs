//! The nodes of the search: each principal as it is, and each variant that edits could make of it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use steadyiam_catalog::{ObjectId, ObjectKind};
use steadyiam_policy::Arn;

use super::asking::Asker;
use super::edits::Editing;
use super::entries::{Opening, is_protected};
use super::index::Index;
use super::steps::{Aim, Change, Step, TABLE, WayIn, set_of};
use crate::document::Document;
use crate::estate::{Principal, PrincipalKind};
use crate::powers::Powers;
use crate::rules::Assume;

/// The most variants that are tried for one principal. If it has more, its standing is unknown.
const MOST_VARIANTS: usize = 64;
/// Each node is charged to the work budget, so the budget bounds memory too.
const NODE_COST: usize = 300;
const LOOK_COST: usize = 20;

/// A step, as one node takes it.
#[derive(Clone)]
pub(super) struct Hop {
    pub(super) step: &'static Step,
    pub(super) by: usize,
    pub(super) to: usize,
    pub(super) opening: Rc<Opening>,
    pub(super) actions: Rc<[usize]>,
}

pub(super) struct Node<'e> {
    pub(super) principal: Cow<'e, Principal>,
    /// `None` for a variant.
    pub(super) id: Option<&'e ObjectId>,
    pub(super) is_administrator: bool,
    /// The boundary cannot be read, so none of this node's steps is certain, and it takes none.
    pub(super) has_unread_boundary: bool,
    /// The nodes that reach this one by edits, each with its hops.
    pub(super) earlier: Vec<(usize, Vec<Hop>)>,
}

pub(super) struct Graph<'e> {
    pub(super) nodes: Vec<Node<'e>>,
    /// The nodes by the [`name_key`] of their ARN, for finding those that a trust policy names.
    pub(super) named: HashMap<String, Vec<usize>>,
    /// The nodes with more variants than were tried, each with its editor if that is another node.
    pub(super) cut_short: BTreeSet<(usize, Option<usize>)>,
    alike: OnceCell<Vec<Vec<usize>>>,
    /// One index for each step, built on first use.
    indexes: Vec<OnceCell<Index>>,
    /// Cached verdicts by account, identity policies and boundary, for principals on which nothing else bears.
    administrators: HashMap<(String, [Vec<*const Document>; 2]), bool>,
}

/// A key that a role shares with its sessions: account, kind and name, without the path. The random suffix of a
/// permission set's role is not known, so it is left out too.
pub(super) fn name_key(arn: &str) -> Option<String> {
    let Arn { account, resource, .. } = Arn::parse(arn)?;
    let (kind, rest) = resource.split_once('/')?;
    let name = if kind == "assumed-role" { rest.split('/').next()? } else { rest.rsplit('/').next()? };
    let name = name.rsplit_once('_').filter(|_| name.starts_with("AWSReservedSSO_")).map_or(name, |(start, _)| start);
    Some(format!("{account} {} {name}", kind == "user"))
}

/// Stand-in callers for the holders of a policy, or the members of a group, that are not in view.
fn unseen_holders(id: &ObjectId, held: &Principal) -> Vec<Principal> {
    let nouns: &[&str] = match id.entity.kind {
        ObjectKind::Policy if held.attachment_count.unwrap_or(0) > held.holders || held.holders == 0 => {
            &["role", "user"]
        }
        ObjectKind::Group if held.holders == 0 => &["user"],
        _ => &[],
    };
    let holder = |noun: &&str| {
        let is_group = held.kind == PrincipalKind::Group;
        let own = held.identity.iter().map(|one| one.clone().managed(&held.arn));
        Principal {
            kind: PrincipalKind::Caller,
            arn: format!("arn:{}:iam::{}:{noun}/<any>", held.partition(), held.account()),
            label: format!("a {noun} with {}", held.label),
            identity: if is_group { held.for_member(&[]) } else { own.collect() },
            groups: Vec::from_iter(is_group.then(|| id.clone())),
            tags: Default::default(),
            ..held.clone()
        }
    };
    nouns.iter().map(holder).collect()
}

impl<'e> Graph<'e> {
    pub(super) fn of(asker: &Asker<'e>, editing: &Editing<'_, 'e>) -> Self {
        let (nodes, named, cut_short, alike, indexes, administrators) = Default::default();
        let mut graph = Self { nodes, named, cut_short, alike, indexes, administrators };
        for (id, principal) in asker.estate.principals.iter().filter(|(_, one)| !one.is_minio()) {
            if principal.kind != PrincipalKind::Caller {
                let holders = unseen_holders(id, principal).into_iter().filter(|one| asker.granted(one) != 0);
                holders.for_each(|holder| _ = graph.add(asker, Cow::Owned(holder), Some(id)));
                continue;
            }
            let mut principal = Cow::Borrowed(principal);
            if principal.origin.is_none() && asker.assume == Assume::Widest {
                let why = "no source describes it; add its stack, or the account's authorisation details";
                principal.to_mut().identity.push(asker.survey.unknown("what else it holds", why));
            }
            graph.add(asker, principal, Some(id));
        }
        for node in 0..graph.nodes.len() {
            graph.add_variants(asker, editing, node, None);
        }
        graph
    }

    fn add(&mut self, asker: &Asker<'e>, principal: Cow<'e, Principal>, id: Option<&'e ObjectId>) -> usize {
        let is_unread = principal.boundary.iter().any(|held| held.document.read().is_err());
        let has_unread_boundary = is_unread && asker.assume != Assume::Widest;
        let is_administrator = !has_unread_boundary && self.is_administrator(asker, &principal);
        let node = self.nodes.len();
        if let Some(key) = name_key(&principal.arn).filter(|_| !has_unread_boundary) {
            self.named.entry(key).or_default().push(node);
        }
        self.nodes.push(Node { principal, id, is_administrator, has_unread_boundary, earlier: Vec::new() });
        self.alike.take();
        self.indexes.clear();
        node
    }

    fn is_administrator(&mut self, asker: &Asker<'e>, principal: &Principal) -> bool {
        let decide = || {
            let mut timed = Cow::Borrowed(principal);
            if asker.layers(principal).any(|held| asker.outline(held).reads_time) {
                timed.to_mut().identity.push(asker.survey.past.clone());
            }
            let powers = Powers::of(&timed, &asker.estate.organisation.binding(principal.account()), asker.assume);
            let (is_shown, is_doubted) = (powers.as_administrator().is_some(), powers.doubt.get().is_some());
            asker.has_doubt.set(asker.has_doubt.get() || is_doubted);
            is_shown || (is_doubted && asker.assume == Assume::Widest)
        };
        let depends_on_caller =
            || asker.layers(principal).any(|held| held.document.read().is_ok_and(|read| read.depends_on_caller));
        if asker.granted(principal) == 0 {
            false
        } else if depends_on_caller() || is_protected(principal) {
            decide()
        } else {
            *self.administrators.entry((principal.account().to_owned(), principal.documents())).or_insert_with(decide)
        }
    }

    /// Adds the variants that `start` can make of itself, or that `editor` can make of it, and returns each with its
    /// edits. Stops at the first variant that is an administrator.
    pub(super) fn add_variants(
        &mut self,
        asker: &Asker<'e>,
        editing: &Editing<'_, 'e>,
        start: usize,
        editor: Option<usize>,
    ) -> Vec<(usize, Vec<Hop>)> {
        let state = |one: &Principal| (one.arn.clone(), one.documents());
        let Node { principal, is_administrator, has_unread_boundary, .. } = &self.nodes[start];
        if *is_administrator || *has_unread_boundary || (editor.is_none() && asker.granted(principal) == 0) {
            return Vec::new();
        }
        let (mut seen, mut found, mut next) = (HashSet::from([state(principal)]), vec![(start, Vec::<Hop>::new())], 0);
        'search: while let Some((node, hops)) = found.get(next).cloned() {
            next += 1;
            asker.spend(LOOK_COST);
            let is_creation =
                |hop: &&Hop| matches!(hop.step.aim, Aim::Edit(Change::Create(_) | Change::CreateEmpty(_)));
            let creators = hops.iter().filter(is_creation).map(|hop| hop.by);
            // With an editor, the edits that `start` can make to itself have been tried already.
            let itself = Some(node)
                .filter(|node| !self.nodes[*node].has_unread_boundary && (editor.is_none() || *node != start));
            let subject = self.nodes[node].principal.clone();
            for by in editor.into_iter().chain(creators).chain(itself) {
                let other = (by != node).then(|| self.nodes[by].principal.clone());
                for (step, opening, actions, variant) in editing.allowed(other.as_deref(), &subject) {
                    if !seen.insert(state(&variant)) {
                        continue;
                    } else if found.len() > MOST_VARIANTS || asker.is_spent() {
                        self.cut_short.insert((start, editor));
                        break 'search;
                    }
                    asker.spend(NODE_COST);
                    let to = self.add(asker, Cow::Owned(variant), None);
                    let hop = Hop { step, by, to, opening: opening.into(), actions: actions.into() };
                    self.nodes[to].earlier.extend(editor.is_none().then(|| (node, vec![hop.clone()])));
                    found.push((to, [hops.clone(), vec![hop]].concat()));
                    if self.nodes[to].is_administrator {
                        break 'search;
                    }
                }
            }
        }
        found.split_off(1)
    }

    /// The nodes that can act, grouped by what their policies say about all the table's actions. Each group comes with
    /// one principal that stands for it.
    pub(super) fn alike(&self, asker: &Asker<'_>) -> impl Iterator<Item = (&Principal, &[usize])> {
        let alike = self.alike.get_or_init(|| {
            let (mut all, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
            for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| !node.has_unread_boundary) {
                let place = *places.entry(asker.view(&node.principal, !0)).or_insert(all.len());
                all.resize_with(all.len().max(place + 1), Vec::new);
                all[place].push(at);
            }
            all
        });
        alike.iter().map(|nodes| (&*self.nodes[nodes[0]].principal, &nodes[..]))
    }

    /// To be called after the last node is added, and before a search.
    pub(super) fn seal(&mut self) {
        self.indexes.resize_with(TABLE.steps.len(), OnceCell::new);
    }

    pub(super) fn index(&self, asker: &Asker<'_>, step: &Step) -> &Index {
        self.indexes[step.position].get_or_init(|| {
            // A trust policy can admit a principal that has no policies of its own.
            let is_able = |(one, _): &(&Principal, &[usize])| {
                step.aim == Aim::Enter(WayIn::Assumed)
                    || (step.is_within(asker.granted(one)) && asker.elsewhere(one, step).is_some())
            };
            Index::of(asker, self.alike(asker).filter(is_able), step.actions(), set_of(&step.on_target[..1]))
        })
    }
}
