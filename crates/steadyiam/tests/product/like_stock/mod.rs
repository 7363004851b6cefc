//! What works on stock works here. Each test gives both the same input.

mod checks;
mod output;
mod spelling;
