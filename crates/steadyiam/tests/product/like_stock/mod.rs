//! What works on stock works here. Each test gives both the same input.

mod account;
mod arguments;
mod checks;
mod generating;
mod hand_over;
mod permissions;
mod secrets;
mod signals;
mod spelling;
mod waiting;
