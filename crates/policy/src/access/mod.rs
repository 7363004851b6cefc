//! What a policy allows, and whether one allows a request that another does not.
//!
//! Each policy is taken alone: control policies, boundaries and session policies are out of scope. The answers are
//! advice, and never hide a diff. `same` and `less` are proved; `more` comes with a request that has been replayed.

pub(crate) mod actions;
mod callers;
mod compile;
mod examples;
mod formula;
mod glob;
#[doc(hidden)]
pub mod layered;
mod model;
mod principals;
mod search;
mod solve;
mod term;
mod witness;

use std::collections::BTreeMap;

use crate::{Dialect, Policy, Service, quoted, same};
pub use callers::Callers;
use model::{Compiler, Dimension, Model};
use principals::{Naming, account_of};
use term::{Given, Layer, Term};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub action: String,
    pub resource: String,
    /// An ARN, a service's name, or `anonymous`. `None` for a policy that names no principal.
    pub principal: Option<String>,
    /// The keys that are present. AWS ignores the case of their names.
    pub context: BTreeMap<String, ContextValue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContextValue {
    One(String),
    Many(Vec<String>),
}

/// Whether there is a request of some kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    No,
    Yes(Box<Request>),
    /// The question was not decided, for this reason.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Same,
    More,
    Less,
    Mixed,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// A request that the new policy allows and the old one does not.
    pub gained: Answer,
    pub lost: Answer,
    /// A request that the old policy denies explicitly and the new one does not, so that another policy can allow it.
    pub undenied: Answer,
}

impl ContextValue {
    pub fn values(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

impl Answer {
    pub fn witness(&self) -> Option<&Request> {
        if let Self::Yes(request) = self { Some(request) } else { None }
    }
}

impl Access {
    pub fn name(self) -> &'static str {
        ["same", "more", "less", "mixed", "unknown"][self as usize]
    }
}

impl Comparison {
    /// A comparison that decides nothing, for a policy whose text is not at hand.
    pub fn unknown(reason: &str) -> Self {
        let unknown = || Answer::Unknown(reason.to_owned());
        Self { gained: unknown(), lost: unknown(), undenied: unknown() }
    }

    pub fn access(&self) -> Access {
        match (&self.gained, &self.lost) {
            (Answer::Unknown(_), _) | (_, Answer::Unknown(_)) => Access::Unknown,
            (Answer::No, Answer::No) => Access::Same,
            (Answer::Yes(_), Answer::No) => Access::More,
            (Answer::No, Answer::Yes(_)) => Access::Less,
            (Answer::Yes(_), Answer::Yes(_)) => Access::Mixed,
        }
    }

    /// Why some part of the comparison is not decided. `None` if all are.
    pub fn reason(&self) -> Option<&str> {
        [&self.gained, &self.lost, &self.undenied]
            .into_iter()
            .find_map(|answer| if let Answer::Unknown(why) = answer { Some(why.as_str()) } else { None })
    }
}

pub fn compare<'a>(old: &'a Policy, new: &'a Policy, dialect: impl Into<Dialect<'a>>) -> Comparison {
    let dialect = dialect.into();
    // The search takes a statement without `Principal` to apply to all. On some services it is only another spelling of
    // one that names nobody, so equal policies are caught first.
    if (old.has_empty_principal() || new.has_empty_principal()) && same(old, new, dialect) {
        return Comparison { gained: Answer::No, lost: Answer::No, undenied: Answer::No };
    }
    let (layers @ [old, new], given) = (layers_of([old, new], dialect), Given::default());
    let mut model = Compiler::new(dialect, &layers, &given).model(None);
    let mut ask = |term: Term<'_>| decide(&mut model, &term, Callers::All);
    let mut gained = ask(allowed(new, Naming::Any) & !allowed(old, Naming::Any));
    if gained == Answer::No && dialect.service == Service::Kms {
        // A key that names a principal grants it access, while one that names the account's root only delegates to IAM.
        // So naming a principal of the key's own account is a gain. That account is the one that can change the policy.
        let delegated = allowed(old, Naming::Any) & !allowed(old, Naming::Direct);
        let administrator = ask(delegated & Term::Actions(vec!["kms:PutKeyPolicy".to_owned()]));
        let owner = administrator.witness().and_then(|request| account_of(request.principal.as_ref()?));
        let in_own_account = Term::InAccounts(Vec::from_iter(owner.map(str::to_owned)));
        gained = ask(allowed(new, Naming::Direct) & !allowed(old, Naming::Direct) & in_own_account);
    }
    let lost = ask(allowed(old, Naming::Any) & !allowed(new, Naming::Any));
    Comparison { gained, lost, undenied: ask(Term::Denies(old) & !Term::Denies(new)) }
}

fn layers_of<'a>(policies: [&'a Policy; 2], dialect: Dialect<'_>) -> [Layer<'a>; 2] {
    policies.map(|policy| Layer { policy, service: dialect.service })
}

fn allowed(layer: Layer<'_>, naming: Naming) -> Term<'_> {
    Term::Allows(layer, naming) & !Term::Denies(layer)
}

/// Decides `term` over an old and a new policy. A statement that cannot be read makes the answer unknown, unless both
/// policies have it.
fn decide(model: &mut Model<'_>, term: &Term<'_>, callers: Callers<'_>) -> Answer {
    let [old, new] = [0, 1].map(|side| &model.sides[side].flaws);
    match old.iter().find(|flaw| !new.contains(flaw)).or(new.iter().find(|flaw| !old.contains(flaw))) {
        Some((_, why)) => Answer::Unknown(why.clone()),
        None => {
            let found = witness::decide(model, term, callers);
            examples::gravest(model, term, callers, found)
        }
    }
}

/// A request by one of `callers` that `new` allows and `old` does not.
pub fn gained_by<'a>(
    old: &'a Policy,
    new: &'a Policy,
    dialect: impl Into<Dialect<'a>>,
    callers: Callers<'_>,
) -> Answer {
    let dialect = dialect.into();
    let (layers @ [old, new], given) = (layers_of([old, new], dialect), Given::default());
    let mut model = Compiler::new(dialect, &layers, &given).model(None);
    decide(&mut model, &(allowed(new, Naming::Any) & !allowed(old, Naming::Any)), callers)
}

/// Whether some Allow matches `request` and no Deny does. The error says what of the policy is not understood.
pub fn allows<'a>(policy: &'a Policy, request: &Request, dialect: impl Into<Dialect<'a>>) -> Result<bool, String> {
    let dialect = dialect.into();
    let (layers, given) = ([Layer { policy, service: dialect.service }], Given::default());
    let compiler = Compiler { is_for_one_request: true, ..Compiler::new(dialect, &layers, &given) };
    let point = compiler.point(request);
    let mut model = compiler.model(Some(&point.keys));
    for (key, value) in point.keys.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value))) {
        let mut tests =
            model.tests.iter().filter(|test| matches!(&test.dimension, Dimension::Key(name) if name == key));
        if tests.clone().next().is_some() && !tests.any(|test| test.matcher.can_read(value)) {
            return Err(format!("the request's value for {} is not of the type that the policy tests", quoted(key)));
        }
    }
    let formula = model.formula(&allowed(layers[0], Naming::Any));
    model.flaw(0).map_or_else(|| model.holds(&formula, &point), |flaw| Err(flaw.to_owned()))
}
