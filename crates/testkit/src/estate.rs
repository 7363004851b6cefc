//! A stack of any size: roles with an inline policy and two attachments each, and a policy and a user for every five.

use serde_json::{Value, json};
use steadyiam_aws::AwsProvider;
use steadyiam_plugin::Instance;

use crate::{Cloud, Driver, Stack, document};

const AWS_MANAGED: &str = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess";

pub struct Estate(Vec<Block>);

struct Block {
    type_name: &'static str,
    name: String,
    arguments: Value,
    /// The arguments that the configuration takes from another block: each with that block's index and attribute.
    references: Vec<(&'static str, usize, &'static str)>,
}

impl Estate {
    /// An estate of `roles` roles. With no roles, it is one user.
    pub fn of(roles: usize) -> Self {
        let (mut blocks, fifth) = (Vec::new(), roles.div_ceil(5));
        let mut add = |type_name, name: String, arguments, references| {
            blocks.push(Block { type_name, name, arguments, references });
            blocks.len() - 1
        };
        let reading = |n| {
            document(
                json!({"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": format!("arn:aws:s3:::b{n}/*")}),
            )
        };
        let trust = document(
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}),
        );
        for n in 0..fifth {
            add("aws_iam_policy", format!("p{n}"), json!({"name": format!("p{n}"), "policy": reading(n)}), Vec::new());
        }
        for n in 0..fifth.max(1) {
            add("aws_iam_user", format!("u{n}"), json!({"name": format!("u{n}")}), Vec::new());
        }
        for n in 0..roles {
            let role = add(
                "aws_iam_role",
                format!("r{n}"),
                json!({"name": format!("r{n}"), "assume_role_policy": trust}),
                Vec::new(),
            );
            let (role, policy) = (("role", role, "name"), ("policy_arn", n / 5, "arn"));
            add("aws_iam_role_policy", format!("i{n}"), json!({"name": "own", "policy": reading(n)}), vec![role]);
            add("aws_iam_role_policy_attachment", format!("a{n}"), json!({}), vec![role, policy]);
            add("aws_iam_role_policy_attachment", format!("b{n}"), json!({"policy_arn": AWS_MANAGED}), vec![role]);
        }
        Self(blocks)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn configuration(&self) -> String {
        let mut types = json!({});
        for block in &self.0 {
            let mut arguments = block.arguments.clone();
            for (argument, index, attribute) in &block.references {
                let other = &self.0[*index];
                arguments[argument] = format!("${{{}.{}.{attribute}}}", other.type_name, other.name).into();
            }
            types[block.type_name][&block.name] = arguments;
        }
        json!({"resource": types}).to_string()
    }

    /// Creates the estate in process, and writes its configuration and state. An apply by the CLI would write the whole
    /// state again for each resource.
    pub fn plant(&self, cloud: &Cloud, stack: &Stack) {
        let driver =
            Driver::new(Instance::new(AwsProvider::new(cloud.environment().into_iter().collect(), Default::default())));
        driver.configure(json!({})).ok();
        let mut made: Vec<Value> = Vec::new();
        for block in &self.0 {
            let mut arguments = block.arguments.clone();
            block
                .references
                .iter()
                .for_each(|(argument, index, attribute)| arguments[argument] = made[*index][attribute].clone());
            let mut attributes = driver.create(block.type_name, &arguments).ok().value;
            // Stock cannot read our extra arguments, even null ones.
            attributes.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
            made.push(attributes);
        }
        stack.write("main.tf.json", &self.configuration());
        let stored =
            self.0.iter().zip(made).map(|(block, attributes)| (block.type_name, block.name.as_str(), attributes));
        write_state(stack, "registry.terraform.io/hashicorp/aws", stored);
    }

    /// A configuration with a `terraform_data` for each resource, and the same references. It shows what the CLI costs
    /// with no provider.
    pub fn floor(&self) -> String {
        let input = |block: &Block| -> String {
            block
                .references
                .iter()
                .map(|(_, index, _)| format!("${{terraform_data.{}.id}}-", self.0[*index].name))
                .collect()
        };
        let blocks = self.0.iter().map(|block| (block.name.clone(), json!({"input": input(block)})));
        json!({"resource": {"terraform_data": Value::Object(blocks.collect())}}).to_string()
    }

    pub fn plant_floor(&self, stack: &Stack) {
        stack.write("main.tf.json", &self.floor());
        let stored = self.0.iter().map(|block| {
            let value = json!({"value": "id-".repeat(block.references.len()), "type": "string"});
            ("terraform_data", block.name.as_str(), json!({"id": "id", "input": value, "output": value}))
        });
        write_state(stack, "terraform.io/builtin/terraform", stored);
    }
}

fn write_state<'a>(stack: &Stack, provider: &str, resources: impl Iterator<Item = (&'a str, &'a str, Value)>) {
    let stored = |(type_name, name, attributes)| {
        let instances = json!([{"schema_version": 0, "attributes": attributes}]);
        json!({"mode": "managed", "type": type_name, "name": name, "provider": format!("provider[{provider:?}]"), "instances": instances})
    };
    let state = json!({"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "planted", "resources": Value::from_iter(resources.map(stored))});
    stack.write("terraform.tfstate", &state.to_string());
}
