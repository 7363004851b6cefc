//! Works out from a configuration's source what a plan has as "known after apply".
//!
//! What the plan knows is taken from the plan. The rest is evaluated as the CLI will during the apply, with a symbol
//! for each name, id or ARN that the service has yet to make. **Nothing is guessed:** what cannot be followed is a
//! [`Gap`], with its place and cause.
//!
//! Work is done only on demand, and once for each variable, local, output and attribute.

mod data;
mod evaluator;
mod functions;
mod limits;
mod outcome;
mod source;
mod symbols;

pub use data::{Datum, Text};
pub use evaluator::{Evaluated, Evaluator, Files, Instance, Providers, Source, function_names};
pub use limits::{LARGEST_VALUE, STACK_BYTES};
pub use outcome::{Gap, Outcome, Place, Stop, unknown};
pub use symbols::{Emptiness, Symbols};
