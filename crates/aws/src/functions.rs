//! The functions that stock has.

use steadyiam_plugin::{Function, Signature};
use steadyiam_terraform::{Field, Object, Type, Value};

use steadyiam_policy::Arn;

const PARTS: [Field<String>; 5] = [
    Field::new("partition"),
    Field::new("service"),
    Field::new("region"),
    Field::new("account_id"),
    Field::new("resource"),
];

/// A function whose parameters are all strings.
struct OfStrings {
    signature: Signature,
    body: fn(&[&str]) -> Result<Value, String>,
}

impl Function for OfStrings {
    fn signature(&self) -> Signature {
        self.signature.clone()
    }

    fn call(&self, arguments: &[Value]) -> Result<Value, String> {
        (self.body)(&arguments.iter().filter_map(Value::as_str).collect::<Vec<_>>())
    }
}

pub(crate) fn all() -> Vec<Box<dyn Function>> {
    let declare = |name, description, parameters: &[&'static str], returns, body| -> Box<dyn Function> {
        let parameters = parameters.iter().map(|name| (*name, Type::String, "")).collect();
        Box::new(OfStrings { signature: Signature { name, description, parameters, returns }, body })
    };
    let parts = Type::Object(PARTS.map(|part| part.computed("")).to_vec().into());
    vec![
        declare(
            "arn_build",
            "Joins the five parts of an ARN.",
            &PARTS.map(|part| part.name),
            Type::String,
            arn_build as fn(&[&str]) -> _,
        ),
        declare("arn_parse", "Splits an ARN into its five parts.", &["arn"], parts, arn_parse),
        declare("trim_iam_role_path", "A role's ARN without its path.", &["arn"], Type::String, trim_iam_role_path),
        declare(
            "user_agent",
            "Formats a product for user_agent.",
            &["product_name", "product_version", "comment"],
            Type::String,
            user_agent,
        ),
    ]
}

fn parse(text: &str) -> Result<Arn<'_>, String> {
    Arn::parse(text).ok_or_else(|| {
        format!("{text:?} is not an ARN, which has the form arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE")
    })
}

fn arn_build(parts: &[&str]) -> Result<Value, String> {
    Ok(Value::String(format!("arn:{}", parts.join(":"))))
}

fn arn_parse(arguments: &[&str]) -> Result<Value, String> {
    let Arn { partition, service, region, account, resource } = parse(arguments[0])?;
    let parts = PARTS.into_iter().zip([partition, service, region, account, resource]);
    Ok(parts.fold(Object::default(), |object, (field, part)| object.with(field, part)).into_value())
}

fn trim_iam_role_path(arguments: &[&str]) -> Result<Value, String> {
    match parse(arguments[0])? {
        Arn { partition, service: "iam", region: "", account, resource } if resource.starts_with("role/") => {
            let name = resource.rsplit('/').next().unwrap_or_default();
            Ok(Value::String(format!("arn:{partition}:iam::{account}:role/{name}")))
        }
        _ => Err(format!("{:?} is not the ARN of an IAM role", arguments[0])),
    }
}

fn user_agent(arguments: &[&str]) -> Result<Value, String> {
    let name = arguments[0];
    let version = arguments[1];
    let comment = arguments[2];
    if name.is_empty() {
        return Err("product_name must not be empty".to_owned());
    }
    let version = if version.is_empty() { String::new() } else { format!("/{version}") };
    let comment = if comment.is_empty() { String::new() } else { format!(" ({comment})") };
    Ok(Value::String(format!("{name}{version}{comment}")))
}
