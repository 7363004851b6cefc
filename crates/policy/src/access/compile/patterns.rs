//! The texts of resources and condition values: wildcards, ARN fields and policy variables.

use super::Builder;
use super::fields::{Tokens, by_fields, can_cross, colons};
use crate::access::glob::{Glob, Token, lower};
use crate::access::model::{Matcher, Pattern, Texts, VariablePattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Exact,
    AnyCase,
    Glob,
    /// A glob whose wildcards stay inside each of the first five fields, and whose missing fields are `*`.
    Arn,
    /// An ARN whose wildcards cross colons.
    Resource,
}

/// Prefixes of the keys that MinIO substitutes as policy variables. Any other `${...}` stays as text.
const MINIO_VARIABLES: [&str; 4] = ["aws:", "s3:", "jwt:", "ldap:"];

impl Syntax {
    fn token(self, c: char, is_wild: bool) -> Token {
        match (self, c) {
            (Self::Glob | Self::Arn | Self::Resource, '*') if is_wild => Token::Many(None),
            (Self::Glob | Self::Arn | Self::Resource, '?') if is_wild => Token::One(None),
            (Self::AnyCase, _) => Token::AnyCase(lower(c)),
            _ => Token::Char(c),
        }
    }
}

impl Texts {
    pub(in crate::access) fn add(&mut self, glob: Glob) {
        match glob.as_literal() {
            Some(text) => self.add_literal(text),
            None => {
                self.patterns.push(Pattern::Glob(self.globs.len()));
                self.globs.push(glob);
            }
        }
    }

    /// Adds a pattern that has no variables, and whose wildcards match any character.
    pub(in crate::access) fn add_plain(&mut self, text: String) {
        if text.contains(['*', '?']) {
            self.add(Glob(text.chars().map(|c| Syntax::Glob.token(c, true)).collect()))
        } else {
            self.add_literal(text)
        }
    }

    /// Adds a pattern without variables. In an ARN, wildcards stay inside their field, as in a condition.
    pub(in crate::access) fn add_by_fields(&mut self, text: &str) {
        let syntax = if text.starts_with("arn:") { Syntax::Arn } else { Syntax::Glob };
        self.add_tokens(text, text.chars().map(|c| (syntax.token(c, true), false)).collect(), syntax);
    }

    fn add_tokens(&mut self, text: &str, tokens: Tokens, syntax: Syntax) {
        let first_variable = tokens.iter().position(|(_, is_variable)| *is_variable);
        let tokens = if syntax == Syntax::Arn { by_fields(tokens) } else { tokens };
        let shape = Glob(tokens.iter().map(|(token, _)| *token).collect());
        let Some(at) = first_variable else { return self.add(shape) };
        let bound = tokens.iter().map(|(token, is_variable)| if *is_variable { Token::Many(None) } else { *token });
        let is_exact = syntax != Syntax::Arn || colons(&tokens[..at]) >= 5;
        self.open.push(VariablePattern {
            identity: format!("{syntax:?} {text}"),
            bound: Glob(bound.collect()),
            shape,
            is_exact,
        });
    }

    pub(in crate::access) fn add_literal(&mut self, text: String) {
        if self.literals.insert(text.clone()) {
            self.patterns.push(Pattern::Literal(text));
        }
    }
}

impl Matcher {
    /// Matches any of `patterns`, each read as by [`Texts::add_plain`].
    pub(in crate::access) fn like(patterns: impl IntoIterator<Item = String>) -> Self {
        let mut texts = Texts::default();
        patterns.into_iter().for_each(|pattern| texts.add_plain(pattern));
        Self::Texts(texts)
    }
}

impl Builder<'_, '_> {
    pub(super) fn texts(&mut self, listed: &[&str], syntax: Syntax) -> Texts {
        let mut texts = Texts::default();
        for text in listed {
            let Some(tokens) = self.tokens(text, syntax) else { continue };
            match syntax {
                Syntax::Resource if self.model.compiler.is_for_one_request || can_cross(&tokens) => {
                    if (1..5).contains(&colons(&tokens)) {
                        texts.add_tokens(text, tokens.clone(), Syntax::Arn);
                    }
                    texts.add_tokens(text, tokens, Syntax::Glob);
                }
                Syntax::Resource => texts.add_tokens(text, tokens, Syntax::Arn),
                _ => texts.add_tokens(text, tokens, syntax),
            }
        }
        texts
    }

    /// The token for a policy variable. A variable gets another index for each way in which its value is read: in any
    /// case, or on MinIO, where a `*` in the value is a wildcard.
    fn variable(&mut self, name: &str, syntax: Syntax) -> Token {
        let reading = (syntax == Syntax::AnyCase || self.model.compiler.is_minio()).then_some(syntax);
        let next = self.symbols.len();
        Token::Variable(*self.symbols.entry(format!("{reading:?} {name}")).or_insert(next))
    }

    /// Parses a pattern. `None` if it has a variable that is not set, and so matches nothing.
    fn tokens(&mut self, mut text: &str, syntax: Syntax) -> Option<Tokens> {
        let (mut tokens, compiler) = (Vec::new(), self.model.compiler);
        let of =
            |text: &str, is_wild: bool| text.chars().map(|c| (syntax.token(c, is_wild), false)).collect::<Vec<_>>();
        while let Some((before, (inside, after))) = text
            .split_once("${")
            .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            .filter(|_| self.has_variables)
        {
            tokens.extend(of(before, true));
            text = after;
            let (name, default) = inside
                .split_once(',')
                .map_or((inside, None), |(name, default)| (name, Some(default.trim().trim_matches('\''))));
            let (key, as_written) = (compiler.key(name.trim()), format!("${{{inside}}}"));
            if compiler.is_minio() && !MINIO_VARIABLES.iter().any(|start| inside.starts_with(start)) {
                tokens.extend(of(&as_written, true));
            } else if ["*", "?", "$"].contains(&inside) {
                tokens.extend(of(inside, false));
            } else {
                self.model.spellings.entry(key.clone()).or_insert_with(|| name.trim().to_owned());
                let fixed = compiler.given.values(&key);
                self.model
                    .variables
                    .extend((fixed.is_none() && !self.model.variables.contains(&key)).then(|| key.clone()));
                let values = fixed.or(self.pinned.map(|keys| keys.get(&key).map_or(&[][..], Vec::as_slice)));
                match values.map(|values| Some(values).filter(|values| values.len() == 1)) {
                    None => tokens.push((self.variable(inside, syntax), true)),
                    Some(Some(values)) => tokens.extend(of(&values[0], compiler.is_minio())),
                    Some(None) => tokens.extend(of(if compiler.is_minio() { &as_written } else { default? }, false)),
                }
            }
        }
        tokens.extend(of(text, true));
        Some(tokens)
    }
}
