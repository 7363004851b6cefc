//! Paths that take two principals: one that can edit, and one that the edit makes powerful.

use std::collections::{BTreeMap, HashSet};

use super::asking::Asker;
use super::edits::{Editing, editable};
use super::graph::{Graph, Hop};
use super::index::Index;
use super::search::Routes;
use super::steps::{Aim, Change, TABLE, set_of};
use crate::estate::Role;

/// A class of editors, with each principal that they can edit, and its variants.
pub(super) struct Edited {
    editors: Vec<usize>,
    subjects: BTreeMap<usize, Vec<(usize, Vec<Hop>)>>,
}

/// Adds what those without a path can make of each other. `has_path` holds for the nodes that need no more.
pub(super) fn add_edited<'e>(
    graph: &mut Graph<'e>,
    asker: &Asker<'e>,
    editing: &Editing<'_, 'e>,
    has_path: &HashSet<usize>,
) -> Vec<Edited> {
    let steps =
        TABLE.steps.iter().filter(|step| matches!(step.aim, Aim::Edit(change) if !matches!(change, Change::Create(_))));
    let (all, first) = steps.fold((0, 0), |(all, first), step| (all | step.actions(), first | set_of(&step.on_target)));
    let able = graph.alike(asker).filter(|(one, _)| asker.granted(one) & first != 0);
    let able =
        able.map(|(one, nodes)| (one, Vec::from_iter(nodes.iter().copied().filter(|node| !has_path.contains(node)))));
    let able = Vec::from_iter(able.filter(|(_, nodes)| !nodes.is_empty()));
    let index = Index::of(asker, able.iter().map(|(one, nodes)| (*one, &nodes[..])), all, first);
    let mut edited =
        Vec::from_iter(index.classes.iter().map(|nodes| Edited { editors: nodes.clone(), subjects: BTreeMap::new() }));
    let principals = &asker.estate.principals;
    let groups = principals.values().filter(|one| one.role == Role::Group);
    let mut joining = Vec::from_iter(groups.flat_map(|group| index.holding(group.account(), &group.arn, |_| true)));
    joining.sort_unstable();
    joining.dedup();
    for node in (0..graph.nodes.len()).filter(|node| !edited.is_empty() && !has_path.contains(node)).collect::<Vec<_>>()
    {
        let Some(subject) = graph.nodes[node].id.map(|id| &principals[id]).filter(|one| one.role == Role::Caller)
        else {
            continue;
        };
        let arns = [subject.arn.as_str()].into_iter().chain(editable(subject).map(|(arn, _)| &**arn));
        let mut classes = Vec::from_iter(arns.flat_map(|arn| index.holding(subject.account(), arn, |_| true)));
        let is_near = |class: &&usize| graph.nodes[edited[**class].editors[0]].principal.home == subject.home;
        classes.extend(joining.iter().filter(|_| super::asking::is_user(subject)).filter(is_near));
        classes.sort_unstable();
        classes.dedup();
        for class in classes.into_iter().take_while(|_| !asker.is_spent()) {
            let Edited { editors, subjects } = &mut edited[class];
            // What it can do to itself is known already.
            if editors.binary_search(&node).is_err() {
                let variants = graph.add_variants(asker, editing, node, Some(editors[0]));
                subjects.extend((!variants.is_empty()).then_some((node, variants)));
            }
        }
    }
    edited.retain(|class| !class.subjects.is_empty());
    edited
}

/// Gives a way to each node that can come both to an editor and to a principal that an edit gives a path.
///
/// `distance` is from a node to the nearest administrator. The result says whether any node got a way.
pub(super) fn join<'e>(
    graph: &mut Graph<'e>,
    asker: &Asker<'e>,
    edited: &[Edited],
    distance: &dyn Fn(usize) -> Option<usize>,
) -> bool {
    let (has_path, mut ways) = (|node: usize| distance(node).is_some(), Vec::new());
    for Edited { editors, subjects } in edited {
        let best = |(subject, variants): (&usize, &'_ Vec<(usize, Vec<Hop>)>)| {
            let lengths =
                variants.iter().enumerate().filter_map(|(at, (node, hops))| Some((distance(*node)? + hops.len(), at)));
            Some((*subject, variants[lengths.min()?.1].clone()))
        };
        let winning = BTreeMap::from_iter(subjects.iter().filter_map(best));
        if winning.is_empty() {
            continue;
        }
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
            ways.push((*variant, (node, Vec::from_iter(hops))));
        }
    }
    ways.sort_by_key(|(_, (_, hops))| hops.len());
    let has_any = !ways.is_empty();
    ways.into_iter().for_each(|(variant, way)| graph.nodes[variant].earlier.push(way));
    has_any
}

/// The nodes that can come both to an editor and to a principal whose variants were not all tried.
pub(super) fn unfinished<'e>(graph: &Graph<'e>, asker: &Asker<'e>, edited: &[Edited]) -> Vec<usize> {
    let mut all = Vec::new();
    for Edited { editors, subjects } in edited {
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
