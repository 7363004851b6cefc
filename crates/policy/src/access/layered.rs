//! Questions about several policies together, for the crate that combines them as a service does.
//!
//! This module serves steadyiam's own crates, and is not part of the stable interface.

use super::callers::Callers;
use super::model::Compiler;
pub use super::principals::Naming;
pub use super::term::{Given, Layer, Term};
pub use super::witness::TOO_INTRICATE;
use super::{Answer, Request, witness};

/// A statement that applies to a request, or that may.
pub struct Applying {
    /// From 0.
    pub position: usize,
    pub allows: bool,
}

/// A request of `callers` that is in `term`, and agrees with `given`. The layers must all be AWS's, or all MinIO's.
pub fn find(term: &Term<'_>, given: &Given, callers: Callers<'_>) -> Answer {
    let mut layers = Vec::new();
    term.add_layers(&mut layers);
    let compiler = Compiler { is_for_one_request: given.resource.is_some(), ..Compiler::of(&layers, given) };
    let mut model = compiler.model(None);
    match model.sides.iter().find_map(|side| side.flaws.first()) {
        Some((_, why)) => Answer::Unknown(why.clone()),
        None => witness::decide(&mut model, term, callers),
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

/// Why some statement of the policy cannot be read at all.
pub fn flaw(layer: Layer<'_>) -> Option<String> {
    Compiler::of(&[layer], &Given::default()).model(None).flaw(0).map(str::to_owned)
}
