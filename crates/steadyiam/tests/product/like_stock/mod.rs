//! What works on stock works here. Each test gives both the same input.

mod account;
mod arguments;
mod checks;
mod hand_over;
mod output;
mod permissions;
mod spelling;
mod waiting;
