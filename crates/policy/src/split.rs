//! One policy as several that each fit a quota, and that grant the same when they are attached together.

use crate::Policy;
use crate::changes::statement_label;
use crate::json::{Node, Value};

/// Splits `policy` into texts of at most `limit` characters. The error names a statement that cannot be made to fit.
pub fn split(policy: &Policy, limit: usize) -> Result<Vec<String>, String> {
    let render = |statements: &[Node]| {
        let members = policy.root.members().unwrap_or_default().iter();
        let with = members.map(|member| {
            if member.name() == "Statement" {
                member.with(member.node.with(Value::Array(statements.to_vec())))
            } else {
                member.clone()
            }
        });
        policy.root.with(Value::Object(with.collect())).compact()
    };
    let size = |node: &Node| node.compact().chars().count() + 1;
    let room = (limit + 1).saturating_sub(render(&[]).chars().count());
    let mut parts: Vec<(usize, Vec<Node>)> = Vec::new();
    for (index, statement) in policy.statements().iter().enumerate() {
        let mut pending = vec![statement.clone()];
        while let Some(piece) = pending.pop() {
            let needed = size(&piece);
            if needed > room {
                let too_large = || {
                    format!(
                        "{} does not fit in {limit} characters, even with one action and one resource",
                        statement_label(index, statement)
                    )
                };
                pending.extend(halves(&piece).ok_or_else(too_large)?.into_iter().rev());
                continue;
            }
            // A policy must not have one Sid twice, as two pieces of a statement would.
            let sid =
                |node: &Node| node.get("Sid").and_then(Node::scalar).filter(|sid| !sid.is_empty()).map(str::to_owned);
            let takes = |(used, held): &&mut (usize, Vec<Node>)| {
                used + needed <= room && (sid(&piece).is_none() || held.iter().all(|other| sid(other) != sid(&piece)))
            };
            match parts.iter_mut().find(takes) {
                Some((used, held)) => {
                    *used += needed;
                    held.push(piece);
                }
                None => parts.push((needed, vec![piece])),
            }
        }
    }
    Ok(parts.iter().map(|(_, statements)| render(statements)).collect())
}

/// Splits a statement in two, by halving the longer of its lists of actions and resources. A `Not` list cannot be
/// halved, since each half would match more.
fn halves(statement: &Node) -> Option<[Node; 2]> {
    let members = statement.members()?;
    let lists = members
        .iter()
        .enumerate()
        .filter(|(_, member)| matches!(member.name(), "Action" | "Resource") && member.node.items().len() > 1);
    let (at, list) = lists.max_by_key(|(_, member)| member.node.compact().len())?;
    let (first, second) = list.node.items().split_at(list.node.items().len() / 2);
    Some([first, second].map(|half| {
        let mut members = members.to_vec();
        members[at] = list.with(list.node.with(Value::Array(half.to_vec())));
        statement.with(Value::Object(members))
    }))
}
