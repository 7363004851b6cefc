//! Paths that take two principals: one that can edit, and one that the edit makes powerful.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::asking::Asker;
use super::edits::{Editing, editable};
use super::graph::{Graph, Hop};
use super::index::{Index, RemainingPatterns};
use super::search::Routes;
use super::steps::{Aim, IdentityKind, TABLE, set_of};
use crate::estate::PrincipalKind;

/// A class of editors, with each principal that they can edit and the variants that they can make of it.
pub(super) struct Edited {
    editors: Vec<usize>,
    subjects: BTreeMap<usize, Vec<(usize, Vec<Hop>)>>,
    /// The budget ran out before all the subjects were tried.
    is_unfinished: bool,
}

/// An index of the nodes without a path that may be able to edit a user, or a role, as `of` says.
fn editors(graph: &Graph<'_>, asker: &Asker<'_>, has_path: &HashSet<usize>, of: IdentityKind) -> Index {
    let steps = TABLE.steps.iter().filter(|step| matches!(step.aim, Aim::Edit(change) if change.reaches(of)));
    let (all, first) = steps.fold((0, 0), |(all, first), step| (all | step.actions(), first | set_of(&step.on_target)));
    let pathless = |nodes: &[usize]| Vec::from_iter(nodes.iter().copied().filter(|node| !has_path.contains(node)));
    let able = graph.alike(asker).filter(|(one, _)| asker.granted(one) & first != 0);
    let able = able.map(|(one, nodes)| (one, pathless(nodes)));
    let able = Vec::from_iter(able.filter(|(one, nodes)| !nodes.is_empty() && asker.holds_any_on_iam(one, first)));
    Index::of(asker, able.iter().map(|(one, nodes)| (*one, &nodes[..])), all, first)
}

/// Adds the variants that principals without a path can make of each other. The nodes in `has_path` are skipped.
pub(super) fn add_edited<'e>(
    graph: &mut Graph<'e>,
    asker: &Asker<'e>,
    editing: &Editing<'_, 'e>,
    has_path: &HashSet<usize>,
) -> Vec<Edited> {
    let principals = &asker.estate.principals;
    let pathless = graph.nodes.iter().enumerate().filter(|(node, _)| !has_path.contains(node));
    let subjects = pathless.filter_map(|(at, node)| Some((at, &principals[node.id?])));
    let subjects = Vec::from_iter(subjects.filter(|(_, one)| one.kind == PrincipalKind::Caller));
    let mut all = Vec::new();
    for (index, kind) in
        [IdentityKind::User, IdentityKind::Role].map(|kind| (editors(graph, asker, has_path, kind), kind))
    {
        let new =
            |nodes: &Vec<usize>| Edited { editors: nodes.clone(), subjects: BTreeMap::new(), is_unfinished: false };
        let mut edited = Vec::from_iter(index.classes.iter().map(new));
        let mut live = RemainingPatterns::new();
        // Any user can be added to a group, so whoever can edit a group is a possible editor of every user.
        let mut through_groups = BTreeMap::<&str, BTreeSet<usize>>::new();
        for group in principals.values().filter(|one| one.kind == PrincipalKind::Group && kind == IdentityKind::User) {
            through_groups.entry(group.account()).or_default().extend(index.holding(
                group.account(),
                &group.arn,
                &mut live,
                |_| true,
            ));
        }
        for (node, subject) in subjects.iter().filter(|(_, one)| one.is_user() == (kind == IdentityKind::User)) {
            let arns = [subject.arn.as_str()].into_iter().chain(editable(subject).map(|(arn, _)| &**arn));
            let is_open = |class: usize| !edited[class].is_unfinished;
            let mut classes =
                BTreeSet::from_iter(arns.flat_map(|arn| index.holding(subject.account(), arn, &mut live, is_open)));
            classes
                .extend(through_groups.get(subject.account()).into_iter().flatten().filter(|class| is_open(**class)));
            for class in classes {
                let Edited { editors, subjects, is_unfinished } = &mut edited[class];
                // The rest of the budget is for the searches that follow.
                *is_unfinished = asker.is_half_spent();
                // The edits that a subject can make to itself have been tried already.
                if !*is_unfinished && editors.binary_search(node).is_err() {
                    let variants = graph.add_variants(asker, editing, *node, Some(editors[0]));
                    subjects.extend((!variants.is_empty()).then_some((*node, variants)));
                }
            }
        }
        all.extend(edited.into_iter().filter(|class| class.is_unfinished || !class.subjects.is_empty()));
    }
    all
}

/// Gives a route to each node that can reach both an editor and a principal to which that editor can give a path.
///
/// `distance` is from a node to the nearest administrator. Returns whether any node got a route.
pub(super) fn join<'e>(
    graph: &mut Graph<'e>,
    asker: &Asker<'e>,
    edited: &[Edited],
    distance: &dyn Fn(usize) -> Option<usize>,
) -> bool {
    let (mut has_way, mut ways) = (HashSet::new(), Vec::new());
    for Edited { editors, subjects, .. } in edited {
        let best = |(subject, variants): (&usize, &'_ Vec<(usize, Vec<Hop>)>)| {
            let lengths =
                variants.iter().enumerate().filter_map(|(at, (node, hops))| Some((distance(*node)? + hops.len(), at)));
            Some((*subject, variants[lengths.min()?.1].clone()))
        };
        let winning = BTreeMap::from_iter(subjects.iter().filter_map(best));
        if winning.is_empty() {
            continue;
        }
        let has_path = |node: usize| distance(node).is_some() || has_way.contains(&node);
        let to_editor = Routes::to(editors.iter().copied(), graph, asker, &has_path);
        let to_subject = Routes::to(winning.keys().copied(), graph, asker, &has_path);
        let mut both = Vec::from_iter(to_editor.0.keys().copied().filter(|node| to_subject.0.contains_key(node)));
        both.sort_unstable();
        for node in both {
            let ((editor, first), (subject, second)) = (to_editor.from(node), to_subject.from(node));
            let (variant, edits) = &winning[&subject];
            let edits =
                edits.iter().map(|hop| Hop { by: if hop.by == editors[0] { editor } else { hop.by }, ..hop.clone() });
            let shared = first.iter().zip(&second).take_while(|(one, other)| one.to == other.to).count();
            let hops = first.iter().chain(&second[shared..]).cloned().chain(edits);
            has_way.insert(node);
            ways.push((*variant, (node, Vec::from_iter(hops))));
        }
    }
    ways.sort_by_key(|(_, (_, hops))| hops.len());
    let has_any = !ways.is_empty();
    ways.into_iter().for_each(|(variant, way)| graph.nodes[variant].earlier.push(way));
    has_any
}

/// The nodes for which a path through a pair may have been missed: editors that were not tried on every subject, and
/// nodes that can reach both an editor and a subject whose variants were not all tried.
pub(super) fn unfinished<'e>(graph: &Graph<'e>, asker: &Asker<'e>, edited: &[Edited]) -> Vec<usize> {
    let open = edited.iter().filter(|class| class.is_unfinished);
    let mut all = Vec::from_iter(open.flat_map(|class| &class.editors).copied());
    for Edited { editors, subjects, .. } in edited {
        let open = subjects.keys().copied().filter(|subject| graph.cut_short.contains(&(*subject, Some(editors[0]))));
        let to_subject = Routes::to(open, graph, asker, &|_| false);
        if !to_subject.0.is_empty() {
            let to_editor = Routes::to(editors.iter().copied(), graph, asker, &|_| false);
            all.extend(to_editor.0.into_keys().filter(|node| to_subject.0.contains_key(node)));
        }
    }
    all.sort_unstable();
    all
}
