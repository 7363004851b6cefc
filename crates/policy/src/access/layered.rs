//! Questions about several policies together, for the crate that combines them as a service does.
//!
//! This module serves steadyiam's own crates, and is not part of the stable interface.

pub use super::actions::{Action, Level, fits};
use super::callers::Callers;
use super::model::{Compiler, Model};
pub use super::principals::Naming;
pub use super::term::{Given, Layer, Term};
pub use super::witness::TOO_INTRICATE;
use super::{Answer, Request, examples, witness};

/// A statement that applies to a request, or that may.
pub struct Applying {
    /// The statement's place in its policy, counted from 0.
    pub position: usize,
    pub allows: bool,
}

/// A request of `callers` that is in `term`, and agrees with `given`. The layers must all be AWS's, or all MinIO's.
pub fn find(term: &Term<'_>, given: &Given, callers: Callers<'_>) -> Answer {
    with_model(term, given, |model| witness::decide(model, term, callers)).unwrap_or_else(Answer::Unknown)
}

/// Like [`find`], for a request that will be shown: its action is the gravest real one that fits.
pub fn find_example(term: &Term<'_>, given: &Given, callers: Callers<'_>) -> Answer {
    let gravest = |model: &mut Model<'_>| {
        let found = witness::decide(model, term, callers);
        examples::gravest(model, term, callers, found)
    };
    with_model(term, given, gravest).unwrap_or_else(Answer::Unknown)
}

/// The catalogue's actions that some request in `term` has. `None` if they cannot all be listed.
pub fn find_actions(term: &Term<'_>, given: &Given, callers: Callers<'_>) -> Option<Vec<&'static Action>> {
    with_model(term, given, |model| examples::all_actions(model, term, callers)).ok()?
}

/// Compiles the term's policies, and runs `work` on the model. The error says why some statement cannot be read.
fn with_model<T>(term: &Term<'_>, given: &Given, work: impl FnOnce(&mut Model<'_>) -> T) -> Result<T, String> {
    let mut layers = Vec::new();
    term.add_layers(&mut layers);
    let compiler = Compiler { is_for_one_request: given.resource.is_some(), ..Compiler::of(&layers, given) };
    let mut model = compiler.model(None);
    match model.sides.iter().find_map(|side| side.flaws.first()) {
        Some((_, why)) => Err(why.clone()),
        None => Ok(work(&mut model)),
    }
}

pub fn applying(layer: Layer<'_>, request: &Request) -> Vec<Applying> {
    let (layers, given) = ([layer], Given::default());
    let compiler = Compiler { is_for_one_request: true, ..Compiler::of(&layers, &given) };
    let point = compiler.point(request);
    let model = compiler.model(Some(&point.keys));
    let side = &model.sides[0];
    let of = |allows: bool| {
        let positions = side.positions.iter().filter(move |(_, effect)| *effect == allows);
        positions.zip(if allows { &side.allows } else { &side.denies })
    };
    let all = of(false).chain(of(true));
    all.filter(|(_, statement)| model.any_matches(std::slice::from_ref(statement), &point) != Ok(false))
        .map(|(&(position, allows), _)| Applying { position, allows })
        .collect()
}

/// Why some statement of the policy cannot be read at all. `None` if all can.
pub fn flaw(layer: Layer<'_>) -> Option<String> {
    Compiler::of(&[layer], &Given::default()).model(None).flaw(0).map(str::to_owned)
}
