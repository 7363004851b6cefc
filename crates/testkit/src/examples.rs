//! The stacks in `examples`, and the changes that the README and the demo make to them.

use std::fs;

use serde_json::Value;

use crate::{Cloud, Stack, tools};

/// Makes the example the stack's `main.tf`, and runs `init`.
pub fn start(stack: &Stack, example: &str) {
    let path = tools::project_root().join("examples").join(example).join("main.tf");
    stack.write("main.tf", &fs::read_to_string(path).expect("the example"));
    stack.run(&["init"]).success();
}

/// In `trust`, somebody lets another account assume the role.
pub fn add_principal_by_hand(cloud: &Cloud) {
    let stored = cloud.list("GetRole", &[("RoleName", "deploy")], "AssumeRolePolicyDocument").concat();
    let mut trust: Value = serde_json::from_str(&stored).expect("a policy");
    let principals = trust["Statement"][0]["Principal"]["AWS"].as_array_mut().expect("a list");
    principals.insert(0, "arn:aws:iam::999999999999:user/intruder".into());
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", "deploy"), ("PolicyDocument", &trust.to_string())]);
}

/// What the review says of [`add_pass_role`].
pub const PASS_ROLE_FINDING: &str = "to a new Lambda function, and so get administrator access";

/// In `gate`, a pull request adds the one action that opens a path to administrator.
pub fn add_pass_role(stack: &Stack) {
    stack.edit(r#""lambda:InvokeFunction"]"#, r#""lambda:InvokeFunction", "iam:PassRole"]"#);
}
