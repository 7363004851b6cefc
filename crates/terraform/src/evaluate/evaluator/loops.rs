//! Iterates over a collection, for `for` expressions and directives and for `dynamic` blocks.

use std::collections::BTreeMap;

use hcl_edit::expr::ForExpr;
use hcl_edit::{Decorated, Ident};

use super::Evaluator;
use super::scope::{Binding, MAY_FAIL, Scope};
use crate::evaluate::data::{Arrangement, Datum, Form, SequenceKind};
use crate::evaluate::outcome::{Gap, Outcome, Stop, invalid, unknown};

const BLANK: &str = "it is a variable of a loop without entries";

pub(super) struct Entries {
    /// Each key and value.
    pub(super) pairs: Vec<[Datum; 2]>,
    pub(super) arrangement: Arrangement,
}

/// The names of a loop's key and value.
pub(super) type Variables<'a> = (&'a Option<Decorated<Ident>>, &'a Decorated<Ident>);

impl Evaluator<'_> {
    pub(super) fn entries(&mut self, collection: &Datum) -> Outcome<Entries> {
        let (pairs, arrangement) = match collection.known()? {
            Form::Mapping(mapping) => {
                let pairs = mapping.entries.iter().map(|(key, value)| Ok([Datum::string(key)?, value.clone()]));
                (pairs.collect::<Outcome<Vec<_>>>()?, mapping.arrangement())
            }
            Form::Sequence(sequence) => {
                let key = |at: usize, item: &Datum| match (&sequence.kind, sequence.in_order()) {
                    (SequenceKind::Set(_), _) => item.clone(),
                    (SequenceKind::Untyped, _) => {
                        Gap::new("the plan does not say whether this is a list or a set").into()
                    }
                    (_, Ok(_)) => at.into(),
                    (_, Err(stop)) => stop.into_gap().into(),
                };
                (
                    sequence.items.iter().enumerate().map(|(at, item)| [key(at, item), item.clone()]).collect(),
                    sequence.arrangement,
                )
            }
            _ => return invalid("a collection is required"),
        };
        self.budget.spend(pairs.len())?;
        let pairs = pairs.into_iter().map(|[key, value]| [key.marked_if(collection.is_marked), value]).collect();
        Ok(Entries { pairs, arrangement })
    }

    /// Does `work` for each entry, with the loop's variables in scope.
    pub(super) fn each_entry(
        &mut self,
        scope: Scope<'_>,
        (key_name, value_name): Variables<'_>,
        entries: Entries,
        mut work: impl FnMut(&mut Self, Scope<'_>) -> Outcome<()>,
    ) -> Outcome<()> {
        entries.pairs.into_iter().try_for_each(|[key, value]| {
            let variables = [(value_name.as_str(), value), (key_name.as_ref().map_or("", |name| name.as_str()), key)];
            work(self, Scope { bound: Some(&Binding { variables: &variables, outer: scope.bound }), ..scope })
        })
    }

    pub(super) fn comprehension(&mut self, scope: Scope<'_>, written: &ForExpr) -> Outcome<Datum> {
        let collection = self.expression(scope, &written.intro.collection_expr)?;
        let entries = self.entries(&collection)?;
        let variables = (&written.intro.key_var, &written.intro.value_var);
        // The CLI tries the condition once even if there are no entries.
        if let Some(condition) = written.cond.as_ref().filter(|_| scope.is_trying && entries.pairs.is_empty()) {
            let blank =
                Entries { pairs: vec![[(); 2].map(|()| Gap::new(BLANK).into())], arrangement: Arrangement::Exact };
            match self.each_entry(scope, variables, blank, |this, scope| {
                this.expression(scope, &condition.expr)?.flag().map(drop)
            }) {
                Ok(()) => {}
                Err(Stop::Unknown(gap)) if &*gap.cause == BLANK => {}
                Err(Stop::Spent(gap)) => return Err(Stop::Spent(gap)),
                Err(_) => return unknown(MAY_FAIL),
            }
        }
        let arrangement = entries.arrangement;
        let mut is_sensitive = collection.is_marked;
        let mut groups: BTreeMap<String, Vec<Datum>> = BTreeMap::new();
        self.each_entry(scope, variables, entries, |this, scope| {
            if let Some(condition) = &written.cond {
                let condition = this.expression(scope, &condition.expr)?;
                is_sensitive |= condition.is_marked;
                if !condition.flag()? {
                    return Ok(());
                }
            }
            let key = written.key_expr.as_ref().map_or(Datum::string(""), |key| this.expression(scope, key))?;
            is_sensitive |= key.is_marked;
            groups
                .entry(key.text()?.in_order()?.to_owned())
                .or_default()
                .push(this.member(scope, &written.value_expr)?);
            Ok(())
        })?;
        let tuple = |items| Datum::sequence(SequenceKind::Tuple, items, arrangement);
        let entry = |(key, mut values): (String, Vec<Datum>)| match values.len() {
            _ if written.grouping => Ok((key, tuple(values)?)),
            1 => Ok((key, values.remove(0))),
            _ if arrangement == Arrangement::Uncounted => unknown("it counts names that are known only after apply"),
            _ => invalid("two entries have one key"),
        };
        let result = match written.key_expr {
            None => tuple(groups.into_values().next().unwrap_or_default())?,
            Some(_) => Datum::object(groups.into_iter().map(entry).collect::<Outcome<_>>()?)?,
        };
        self.marked(result, is_sensitive)
    }
}
