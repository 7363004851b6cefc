//! One moto for the whole process. Tests keep apart by using different accounts.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::tools;

/// The child is kept for its standard input: moto exits when that closes, however this process ends.
static MOTO: LazyLock<(u16, Child)> = LazyLock::new(|| {
    let mut child = Command::new(tools::path("venv/bin/python"))
        .args(["-c", include_str!("moto_server.py")])
        .env_clear()
        .envs([("MOTO_IAM_LOAD_MANAGED_POLICIES", "true"), ("AWS_EC2_METADATA_DISABLED", "true")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("moto starts");
    let mut line = String::new();
    BufReader::new(child.stdout.take().expect("a pipe")).read_line(&mut line).expect("moto's output");
    (line.trim().parse().expect("moto prints its port"), child)
});

pub(crate) fn port() -> u16 {
    MOTO.0
}
