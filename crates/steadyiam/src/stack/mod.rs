//! The user's stack, as far as it can be seen from outside the CLI: command line, files and state.

mod configuration;
mod invocation;
mod survey;

pub(crate) use invocation::Invocation;
pub(crate) use survey::Survey;
