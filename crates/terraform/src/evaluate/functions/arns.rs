//! Looking inside an ARN of which some fields are not known yet, as modules do to tell a queue from a stream.

use std::collections::BTreeSet;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::{start, syntax};

use super::patterns::{compiled, member_type};
use super::table::{Function, known};
use crate::evaluate::data::{ACCOUNTS, ARN_FIELDS, Arrangement, Datum, PARTITIONS, REGIONS, SequenceKind, Text};
use crate::evaluate::outcome::{Gap, Outcome, invalid, unknown};

/// Each function, and which of its two arguments it looks at.
pub(crate) const INSPECTING_FUNCTIONS: [(&str, usize); 6] =
    [("split", 1), ("regex", 1), ("regexall", 1), ("strcontains", 0), ("startswith", 0), ("endswith", 0)];
const LONGEST_ARN: usize = 2048;
const LARGEST_AUTOMATON: usize = 1 << 18;
const LABEL: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-";
const DEPENDS: &str = "it needs a part of an ARN that is known only after apply";

/// Calls `function` on an ARN. In `given`, the ARN is spelled out, with a symbol for each unknown field.
pub(crate) fn inspect_arn(function: &Function, given: &[Datum]) -> Outcome<Datum> {
    let result = match function.name {
        "strcontains" => matches(&regex::escape(&known(&given[1])?), &given[0].text()?)?.into(),
        "regex" | "regexall" => {
            let pattern = compiled(&known(&given[0])?)?;
            let (kind, found) = (SequenceKind::List(member_type(&pattern)?), Datum::from(Gap::new(DEPENDS)));
            match (function.name, matches(pattern.as_str(), &given[1].text()?)?) {
                ("regex", true) => found,
                ("regex", false) => return invalid("the pattern does not match"),
                // There is at least one match. Two unknown items that may turn out to be one stand for that.
                (_, true) => Datum::sequence(kind, vec![found; 2], Arrangement::Uncounted)?,
                (_, false) => Datum::sequence(kind, Vec::new(), Arrangement::Exact)?,
            }
        }
        _ => return function.call(given),
    };
    Ok(result.marked_if(given.iter().any(Datum::is_sensitive)))
}

/// Whether `pattern` matches. The answer is known only if it is the same for every value of the symbols.
fn matches(pattern: &str, text: &Text) -> Outcome<bool> {
    let text = text.in_order()?;
    (text.len() <= LONGEST_ARN).then(|| search(pattern, text)).flatten().map_or_else(|| unknown(DEPENDS), Ok)
}

fn search(pattern: &str, text: &str) -> Option<bool> {
    // Clearing the cache would invalidate the states that the search holds.
    let limits = DFA::config().cache_capacity(LARGEST_AUTOMATON).minimum_cache_clear_count(Some(0));
    let bytewise = syntax::Config::new().unicode(false).utf8(false);
    let automaton = DFA::builder().configure(limits).syntax(bytewise).build(pattern).ok()?;
    let mut search = Search { cache: automaton.create_cache(), automaton, can_match: false };
    let mut states = BTreeSet::from([search.automaton.start_state(&mut search.cache, &start::Config::new()).ok()?]);
    for c in text.chars() {
        states = match c {
            ' '..='~' => search.step(&states, &[c as u8])?,
            _ if ACCOUNTS.contains(&c.into()) => (0..12).try_fold(states, |now, _| search.step(&now, b"0123456789"))?,
            _ if PARTITIONS.contains(&c.into()) => {
                let plain = b"aws".iter().try_fold(states, |now, byte| search.step(&now, &[*byte]))?;
                &search.one_or_more(plain.clone(), LABEL)? | &plain
            }
            _ if REGIONS.contains(&c.into()) => {
                let area = search.one_or_more(states, LABEL)?;
                search.step(&area, b"-").and_then(|now| search.one_or_more(now, LABEL))?
            }
            _ if ARN_FIELDS.contains(&c.into()) => {
                search.one_or_more(states, &Vec::from_iter((b'!'..=b'~').filter(|byte| *byte != b':')))?
            }
            _ => return None,
        };
    }
    let mut can_fail = false;
    for state in states {
        let is_match = search.automaton.next_eoi_state(&mut search.cache, state).ok()?.is_match();
        search.can_match |= is_match;
        can_fail |= !is_match;
    }
    (search.can_match != can_fail).then_some(search.can_match)
}

/// Runs the automaton on all possible values at once. A state is followed only until it has matched.
struct Search {
    automaton: DFA,
    cache: Cache,
    can_match: bool,
}

type States = BTreeSet<LazyStateID>;

impl Search {
    fn step(&mut self, from: &States, bytes: &[u8]) -> Option<States> {
        let mut reached = States::new();
        for (state, byte) in from.iter().flat_map(|state| bytes.iter().map(move |byte| (*state, *byte))) {
            let next = self.automaton.next_state(&mut self.cache, state, byte).ok()?;
            self.can_match |= next.is_match();
            reached.extend((!next.is_match()).then_some(next));
        }
        Some(reached)
    }

    fn one_or_more(&mut self, mut newest: States, bytes: &[u8]) -> Option<States> {
        let mut reached = States::new();
        while !newest.is_empty() {
            newest = &self.step(&newest, bytes)? - &reached;
            reached.extend(&newest);
        }
        Some(reached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_decided_only_if_every_value_of_the_fields_agrees() {
        let arn = "arn:\u{b0000}:sqs:\u{c0000}:\u{d0000}:\u{90000}";
        for (pattern, answer) in [
            (".*:sqs:.*", Some(true)),
            (r"^arn:aws[\w-]*:\w+:[^:]+:\d{12}:.+$", Some(true)),
            (":dynamodb:", Some(false)),
            (":kinesis:.*/consumer/", Some(false)),
            (r":\d{11}:", Some(false)),
            ("dynamodb", None),
            ("^arn:aws:", None),
            (":us-east-1:", None),
            (":1", None),
            (r"\.fifo$", None),
            (r"^\S+:\w+$", None),
        ] {
            assert_eq!(search(pattern, arn), answer, "{pattern}");
        }
        assert_eq!(search(":sns:", "\u{40000}"), None);
    }
}
