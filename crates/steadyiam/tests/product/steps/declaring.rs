//! Short configurations.

use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use crate::support::standing_in;

pub(crate) const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

/// The values that these tests' configurations refer to.
pub(crate) const LOCALS: &str = r#"
locals {
  admin = "arn:aws:iam::aws:policy/AdministratorAccess"
  read  = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
  allow = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] })
  deny  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Deny", Action = "iam:*", Resource = "*" }] })
  trust = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}
"#;

/// Expands each line of the form `TYPE.NAME: a = 1; b = 2` into a resource block. Other lines stay.
pub(crate) fn hcl(lines: &str) -> String {
    let expand = |line: &str| {
        let (address, body) = line.trim().split_once(": ")?;
        let (type_name, name) = address.split_once('.').filter(|_| !address.contains(' '))?;
        Some(format!("resource {type_name:?} {name:?} {{\n{}\n}}", body.trim_end_matches(';').replace("; ", "\n")))
    };
    lines.lines().map(|line| expand(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Writes [`hcl`] to a file of the stack.
pub(crate) fn declare(stack: &Stack, file: &str, lines: &str) {
    stack.write(file, &hcl(lines));
}

pub(crate) fn faultless() -> Cloud {
    Cloud::start(Faults::default())
}

/// A stack under `run`, with [`LOCALS`], and `lines` as its `main.tf`.
pub(crate) fn declared(cli: Cli, cloud: &Cloud, lines: &str) -> Stack {
    let stack = standing_in(cli, cloud, &hcl(lines));
    stack.write("locals.tf", LOCALS);
    stack
}
