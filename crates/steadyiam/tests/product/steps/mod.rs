//! The steps that the tests of ownership and of crashes share.

mod declaring;
mod inspecting;
mod interrupting;

pub(crate) use declaring::*;
pub(crate) use inspecting::*;
pub(crate) use interrupting::*;
