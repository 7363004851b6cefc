//! Texts with a meaning, in types that stock serves.
//!
//! Stock compares such texts by rules of its own, which hide some real changes. So it never gets to compare: where the
//! meaning is unchanged it is shown the same text on both sides, and otherwise a decoy stands in for the old one.

use std::sync::Arc;

use steadyiam_terraform::{Diagnostic, Meaning, Object, Value};

use crate::Stock;

/// The meaning of a text that is passed on to stock.
pub trait Relayed: Meaning {
    /// A text that stands for "none". It passes through untouched.
    fn is_blank(&self, text: &str) -> bool;

    /// A configured text, in a spelling that stock can write and read back.
    fn for_stock(&self, text: &str) -> String;

    /// A valid text that stock takes as different from every real one.
    fn decoy(&self) -> &'static str;
}

/// An attribute of a passed-through type whose text has a meaning, such as a policy.
pub struct Text {
    /// The nested block that holds it, if any. Several are told apart by their `name`.
    pub block: Option<&'static str>,
    pub attribute: &'static str,
    pub meaning: Arc<dyn Relayed>,
}

impl Stock {
    /// Writes the `texts` of the resource in `state` again, as they are.
    pub async fn rewrite(&self, type_name: &str, state: &Object, texts: Vec<Text>) -> steadyiam_terraform::Result<()> {
        let texts = Texts { all: texts, realm: None };
        let shown = texts.show(&texts.decoyed(state), state, state);
        self.update(type_name, &shown.prior, &shown.next).await
    }
}

/// One occurrence of a text.
struct Occurrence<'a> {
    text: &'a Text,
    /// The `name` of the nested block that holds it, if the block has one.
    key: Option<Value>,
}

impl Occurrence<'_> {
    fn position(&self, blocks: &[Value]) -> Option<usize> {
        let by_name = blocks.iter().position(|block| Some(block.member("name")) == self.key.as_ref());
        by_name.or((self.key.is_none() && blocks.len() == 1).then_some(0))
    }

    /// The text in `object`. `None` if it is null, unknown or blank.
    fn get<'o>(&self, object: &'o Object) -> Option<&'o str> {
        let value = match self.text.block.map(|block| object.value(block).items()) {
            Some(blocks) => blocks[self.position(blocks)?].member(self.text.attribute),
            None => object.value(self.text.attribute),
        };
        value.as_str().filter(|text| !self.text.meaning.is_blank(text))
    }

    /// Replaces the text in `object`. Does nothing where there is none.
    fn set(&self, object: &mut Object, text: &str) {
        if self.get(object).is_none() {
            return;
        }
        let Some(block) = self.text.block else { return object.set_value(self.text.attribute, text.into()) };
        let mut blocks = object.value(block).items().to_vec();
        if let Some(Value::Map(members)) = self.position(&blocks).map(|index| &mut blocks[index]) {
            members.insert(self.text.attribute.to_owned(), text.into());
        }
        object.set_value(block, Value::List(blocks));
    }

    fn top_level(&self) -> &'static str {
        self.text.block.unwrap_or(self.text.attribute)
    }
}

/// The texts of one type.
pub(super) struct Texts<'a> {
    pub(super) all: Vec<Text>,
    pub(super) realm: Option<&'a str>,
}

/// A resource's values as stock is shown them, for a plan or an apply.
pub(super) struct Shown {
    pub(super) prior: Object,
    pub(super) config: Object,
    /// Proposed in a plan, planned in an apply.
    pub(super) next: Object,
}

impl Texts<'_> {
    fn each<'o>(&self, object: &'o Object) -> Vec<(Occurrence<'_>, &'o str)> {
        let mut found = Vec::new();
        for text in &self.all {
            let blocks = text.block.map_or(&[][..], |block| object.value(block).items());
            let key = |block: &Value| Some(block.member("name").clone()).filter(|name| name.as_str().is_some());
            let keys = if text.block.is_some() { blocks.iter().map(key).collect() } else { vec![None] };
            let places = keys.into_iter().map(|key| Occurrence { text, key });
            found.extend(places.filter_map(|occurrence| occurrence.get(object).map(|value| (occurrence, value))));
        }
        found
    }

    fn respell(&self, occurrence: &Occurrence<'_>, text: &str, like: &str) -> String {
        occurrence.text.meaning.respell(text, like, self.realm)
    }

    /// Compares by meaning, since stock may have reformatted the decoy.
    fn is_decoy(&self, occurrence: &Occurrence<'_>, text: &str) -> bool {
        let decoy = occurrence.text.meaning.decoy();
        self.respell(occurrence, text, decoy) == decoy
    }

    /// The prior state for a refresh, so that stock reports what the service has.
    pub(super) fn decoyed(&self, prior: &Object) -> Object {
        let mut shown = prior.clone();
        self.each(prior).iter().for_each(|(occurrence, _)| occurrence.set(&mut shown, occurrence.text.meaning.decoy()));
        shown
    }

    /// What stock found, in the spelling of `like`. Where it only gave the decoy back, `prior` still holds.
    pub(super) fn spelled_like(&self, found: &Object, like: &Object, prior: &Object) -> Object {
        let mut result = found.clone();
        for (occurrence, text) in self.each(found) {
            let text = if self.is_decoy(&occurrence, text) { occurrence.get(prior).unwrap_or_default() } else { text };
            occurrence.set(
                &mut result,
                &occurrence.get(like).map_or(text.to_owned(), |like| self.respell(&occurrence, text, like)),
            );
        }
        result
    }

    /// Each configured text, with the prior one, and whether the two mean the same.
    fn compared<'o>(
        &self,
        prior: &'o Object,
        config: &'o Object,
    ) -> Vec<(Occurrence<'_>, &'o str, Option<&'o str>, bool)> {
        let compare = |(occurrence, wanted)| {
            let had = Occurrence::get(&occurrence, prior);
            let unchanged = had.is_some_and(|had| self.respell(&occurrence, wanted, had) == had);
            (occurrence, wanted, had, unchanged)
        };
        self.each(config).into_iter().map(compare).collect()
    }

    pub(super) fn show(&self, prior: &Object, config: &Object, next: &Object) -> Shown {
        let mut shown = Shown { prior: prior.clone(), config: config.clone(), next: next.clone() };
        for (occurrence, wanted, had, unchanged) in self.compared(prior, config) {
            let text =
                had.filter(|_| unchanged).map_or_else(|| occurrence.text.meaning.for_stock(wanted), str::to_owned);
            occurrence.set(&mut shown.config, &text);
            occurrence.set(&mut shown.next, &text);
            if !unchanged {
                occurrence.set(&mut shown.prior, occurrence.text.meaning.decoy());
            }
        }
        shown
    }

    /// What is wrong with the texts that are about to be written.
    pub(super) fn check(&self, prior: &Object, config: &Object, subject: &str) -> Vec<Diagnostic> {
        let changed = self.compared(prior, config).into_iter().filter(|(.., unchanged)| !unchanged);
        let check = |(occurrence, wanted, ..): (Occurrence<'_>, &str, _, _)| {
            let found = occurrence.text.meaning.check(
                wanted,
                &format!("{} of {subject}", occurrence.text.attribute),
                self.realm,
            );
            found.into_iter().map(|diagnostic| diagnostic.at(occurrence.top_level())).collect::<Vec<_>>()
        };
        changed.flat_map(check).collect()
    }

    /// Stock's plan, with each configured text in the shape of the prior one.
    pub(super) fn planned(
        &self,
        stocks: &Object,
        prior: &Object,
        config: &Object,
        subject: &str,
    ) -> steadyiam_terraform::Result<Object> {
        let mut planned = stocks.clone();
        for (occurrence, wanted, had, _) in self.compared(prior, config) {
            if occurrence.get(stocks).is_some_and(|text| self.is_decoy(&occurrence, text)) {
                return Err(Diagnostic::error(
                    format!("The edit to {} of {subject} would not be applied", occurrence.text.attribute),
                    "The provider that serves this type ignores it. Replace the resource with -replace, or undo the edit.",
                )
                .at(occurrence.top_level()));
            }
            match had {
                Some(had) => occurrence.set(&mut planned, &self.respell(&occurrence, wanted, had)),
                None if occurrence.text.meaning.for_stock(wanted) != wanted => occurrence.set(&mut planned, wanted),
                None => {}
            }
        }
        Ok(planned)
    }
}
