//! What works on stock works here. Each test gives both the same input.

mod account;
mod arguments;
mod hand_over;
mod permissions;
mod waiting;
