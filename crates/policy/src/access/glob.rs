//! Patterns with wildcards: matching one, and finding a text that matches some and not others.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Token {
    Char(char),
    /// A letter that matches in any case. It is stored in lower case.
    AnyCase(char),
    /// `?`: any one character but the one given.
    One(Option<char>),
    /// `*`: any number of characters but the one given.
    Many(Option<char>),
    /// A policy variable, by its index. Only [`Glob::covers`] understands it.
    Variable(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Glob(pub(super) Vec<Token>);

/// The work that a search may still do. It counts steps, not time, so that no answer depends on the machine.
pub(super) struct Budget(pub(super) usize);
pub(super) struct Spent;

impl Budget {
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Spent> {
        self.0 = self.0.checked_sub(steps).ok_or(Spent)?;
        Ok(())
    }
}

pub(super) fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

impl Token {
    fn takes(self, c: char) -> bool {
        match self {
            Self::Char(own) => own == c,
            Self::AnyCase(own) => own == lower(c),
            Self::One(except) | Self::Many(except) => except != Some(c),
            Self::Variable(_) => false,
        }
    }

    fn letter(self) -> Option<char> {
        if let Self::Char(c) | Self::AnyCase(c) = self { Some(c) } else { None }
    }
}

impl Glob {
    pub(super) fn exactly(text: &str) -> Self {
        Self(text.chars().map(Token::Char).collect())
    }

    pub(super) fn as_literal(&self) -> Option<String> {
        self.0.iter().map(|token| if let Token::Char(c) = token { Some(*c) } else { None }).collect()
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        // Most patterns fail on their start, so check the part before the first `*` without allocating.
        let (mut rest, mut tokens) = (text.chars(), &self.0[..]);
        while let [token, after @ ..] = tokens
            && !matches!(token, Token::Many(_))
        {
            if !rest.next().is_some_and(|c| token.takes(c)) {
                return false;
            }
            tokens = after;
        }
        if tokens.is_empty() || tokens == [Token::Many(None)] {
            return !tokens.is_empty() || rest.next().is_none();
        }
        let (mut now, mut next) = (Vec::new(), Vec::new());
        reach(tokens, 0, &mut now);
        for c in rest {
            step(tokens, &now, c, &mut next);
            std::mem::swap(&mut now, &mut next);
        }
        now.last() == Some(&tokens.len())
    }

    /// A text that matches, with `one` for each `?`. `fill` gets the text so far, and gives the text for each `*`.
    pub(super) fn filled(&self, one: char, fill: impl Fn(&str) -> String) -> String {
        self.0.iter().fold(String::new(), |mut text, token| {
            match token {
                Token::Char(c) | Token::AnyCase(c) => text.push(*c),
                Token::One(_) | Token::Variable(_) => text.push(one),
                Token::Many(_) => text += &fill(&text),
            }
            text
        })
    }

    /// Whether this pattern matches all that `other` does, whatever their variables hold. False if that is not certain.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let absorbs = |own: Token, token: Token| match (own, token) {
            (Token::Many(None), _) => true,
            (Token::Many(except), Token::One(other) | Token::Many(other)) => except == other,
            (Token::One(_) | Token::Many(_), Token::Char(c)) => own.takes(c),
            _ => own == token,
        };
        let (mut now, mut next) = (Vec::new(), Vec::new());
        reach(&self.0, 0, &mut now);
        for token in &other.0 {
            advance(&self.0, &now, |own| absorbs(own, *token), &mut next);
            std::mem::swap(&mut now, &mut next);
        }
        now.last() == Some(&self.0.len())
    }

    /// Whether some text may match both patterns. False only if their starts or their ends rule that out.
    fn may_meet(&self, other: &Self) -> bool {
        let agree = |(a, b): (&Token, &Token)| a.letter().zip(b.letter()).map(|(a, b)| lower(a) == lower(b));
        self.0.iter().zip(&other.0).map_while(agree).all(|same| same)
            && self.0.iter().rev().zip(other.0.iter().rev()).map_while(agree).all(|same| same)
    }

    /// Whether one sample is enough to show that `other` matches all that this pattern does. The sample is this pattern
    /// filled with a character that neither uses. It is enough if only a `*` of `other` can have taken that character,
    /// and could take anything else there.
    fn is_decided_by_one_text(&self, other: &Self) -> bool {
        let stops: Vec<char> =
            other.0.iter().filter_map(|token| if let Token::Many(except) = token { *except } else { None }).collect();
        let fields = self
            .0
            .iter()
            .take_while(|token| !matches!(token, Token::Many(None) | Token::One(None)))
            .filter(|token| **token == Token::Char(':'))
            .count();
        let keeps_to_fields = stops.is_empty() || (stops.iter().all(|c| *c == ':') && fields >= 5);
        keeps_to_fields
            && !other.0.iter().any(|token| matches!(token, Token::One(_)))
            && !self.0.iter().any(|token| matches!(token, Token::AnyCase(_)))
    }
}

/// Adds the position `at`, and those reached from it by matching stars to nothing. `places` stays ascending.
fn reach(tokens: &[Token], mut at: usize, places: &mut Vec<usize>) {
    loop {
        if places.last().is_none_or(|last| *last < at) {
            places.push(at);
        }
        let Some(Token::Many(_)) = tokens.get(at) else { return };
        at += 1;
    }
}

fn step(tokens: &[Token], now: &[usize], c: char, next: &mut Vec<usize>) {
    advance(tokens, now, |token| token.takes(c), next);
}

fn advance(tokens: &[Token], now: &[usize], takes: impl Fn(Token) -> bool, next: &mut Vec<usize>) {
    next.clear();
    for (at, token) in now.iter().filter_map(|at| Some((*at, tokens.get(*at)?))).filter(|(_, token)| takes(**token)) {
        reach(tokens, if matches!(token, Token::Many(_)) { at } else { at + 1 }, next);
    }
}

/// A text that matches all of `wanted`, which is not empty, and none of `avoided`.
pub(super) fn find(wanted: &[&Glob], avoided: &[&Glob], budget: &mut Budget) -> Result<Option<String>, Spent> {
    budget.spend(1 + avoided.len() / 32)?;
    let avoided: Vec<&Glob> =
        avoided.iter().copied().filter(|other| wanted.iter().all(|glob| glob.may_meet(other))).collect();
    let used: HashSet<char> =
        wanted.iter().chain(&avoided).flat_map(|glob| &glob.0).filter_map(|token| token.letter()).map(lower).collect();
    let fresh = "xzqjkwy0123456789_-~".chars().chain('\u{4e00}'..).find(|c| !used.contains(c)).unwrap_or('\0');
    for glob in wanted {
        let text = glob.filled(fresh, |_| fresh.to_string());
        let mut covering = avoided.iter().filter(|other| other.matches(&text)).peekable();
        if covering.peek().is_none() && wanted.iter().all(|glob| glob.matches(&text)) {
            return Ok(Some(text));
        }
        if covering.any(|other| glob.is_decided_by_one_text(other)) {
            return Ok(None);
        }
    }
    breadth_first(wanted, &avoided, fresh, budget)
}

/// The positions that a text reaches in all the patterns, as ascending pairs of a pattern's index and a position.
type State = Rc<[(u32, u32)]>;

/// [`find`] by a breadth-first search over the positions that a text reaches in each pattern.
fn breadth_first(
    wanted: &[&Glob],
    avoided: &[&Glob],
    fresh: char,
    budget: &mut Budget,
) -> Result<Option<String>, Spent> {
    let all: Vec<&[Token]> = wanted.iter().chain(avoided).map(|glob| &glob.0[..]).collect();
    let mut start = Vec::new();
    for (index, tokens) in all.iter().enumerate() {
        let mut places = Vec::new();
        reach(tokens, 0, &mut places);
        start.extend(places.into_iter().map(|at| (index as u32, at as u32)));
    }
    let start: State = start.into();
    let (mut seen, mut queue) = (HashSet::from([start.clone()]), VecDeque::from([(start, String::new())]));
    let (mut now, mut next) = (Vec::new(), Vec::new());
    let at_end = |(index, at): &&(u32, u32)| all[*index as usize].len() == *at as usize;
    let is_wanted = |(index, _): &(u32, u32)| (*index as usize) < wanted.len();
    while let Some((state, text)) = queue.pop_front() {
        if state.iter().filter(at_end).map(|(index, _)| *index as usize).eq(0..wanted.len()) {
            return Ok(Some(text));
        }
        // Only the wanted patterns' next letters, and those that end a bounded star, can do better than the fresh one.
        let mut letters = vec![fresh, ':', '/'];
        let waiting = state.iter().take_while(|place| is_wanted(place));
        for token in waiting.filter_map(|(index, at)| all[*index as usize].get(*at as usize)) {
            let upper = if let Token::AnyCase(c) = token { c.to_uppercase().next() } else { None };
            for letter in token.letter().into_iter().chain(upper) {
                letters.extend((!letters.contains(&letter)).then_some(letter));
            }
        }
        for c in letters {
            // The cost follows the size of the stored state, so that the budget bounds memory too.
            budget.spend(1 + (state.len() + text.len() / 8) / 16)?;
            let (mut after, mut alive) = (Vec::new(), 0);
            for places in state.chunk_by(|a, b| a.0 == b.0) {
                let index = places[0].0;
                now.clear();
                now.extend(places.iter().map(|(_, at)| *at as usize));
                step(all[index as usize], &now, c, &mut next);
                alive += usize::from(is_wanted(&places[0]) && !next.is_empty());
                after.extend(next.iter().map(|at| (index, *at as u32)));
            }
            let is_doomed =
                |place: &(u32, u32)| !is_wanted(place) && all[place.0 as usize].last() == Some(&Token::Many(None));
            if alive == wanted.len() && !after.iter().filter(at_end).any(is_doomed) && !seen.contains(&after[..]) {
                let after: State = after.into();
                seen.insert(after.clone());
                queue.push_back((after, format!("{text}{c}")));
            }
        }
    }
    Ok(None)
}
