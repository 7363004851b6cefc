//! `cargo xtask verify-account ACCOUNT_ID`. Exits with 0 if every assumption holds, 1 if not, and 2 on trouble.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use steadyiam_testkit::block_on;
use steadyiam_testkit::verify::{Finding, verify};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    std::thread::spawn(|| INTERRUPTED.store(block_on(tokio::signal::ctrl_c()).is_ok(), Ordering::Relaxed));
    let (account, mut all_hold) = (std::env::args().nth(1).unwrap_or_default(), true);
    let mut print = |Finding { holds, text }| {
        println!("{} {text}", if holds { "holds:" } else { "WRONG:" });
        all_hold &= holds;
    };
    let result = verify(std::env::vars().collect(), &account, &INTERRUPTED, &mut print);
    match result.and_then(|()| if INTERRUPTED.load(Ordering::Relaxed) { Err("interrupted".to_owned()) } else { Ok(()) })
    {
        Ok(()) => ExitCode::from(u8::from(!all_hold)),
        Err(error) => {
            eprintln!("verify-account: {error}");
            ExitCode::from(2)
        }
    }
}
