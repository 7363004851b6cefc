//! The provider functions that work on any policy. Core does not defer a function, as it does a data source.

use steadyiam_plugin::{Function, Signature};
use steadyiam_policy::access::{self, ContextValue, Request};
use steadyiam_policy::{Policy, Service, same, split};
use steadyiam_terraform::{Field, Object, Type, Value};

use crate::verdict;

type Outcome = Result<Value, String>;
/// Guesses which service the policies given to a function are for.
pub type Guess = fn(&[&Policy]) -> Service;

struct OnPolicies {
    signature: Signature,
    guess: Guess,
    body: fn(&[Value], Guess) -> Outcome,
}

impl Function for OnPolicies {
    fn signature(&self) -> Signature {
        self.signature.clone()
    }

    fn call(&self, arguments: &[Value]) -> Outcome {
        (self.body)(arguments, self.guess)
    }
}

pub fn all(guess: Guess) -> Vec<Box<dyn Function>> {
    let declare = |name, description, parameters, returns, body: fn(&[Value], Guess) -> Outcome| -> Box<dyn Function> {
        Box::new(OnPolicies { signature: Signature { name, description, parameters, returns }, guess, body })
    };
    let policy = |name| (name, Type::String, "A policy document.");
    let flags = [("spelling_only", "Nothing but spelling differs."), ("deny_weakened", "Null if that is not decided.")];
    let texts = [
        ("access", "same, more, less, mixed or unknown."),
        ("gained", "A request that is now allowed."),
        ("lost", "A request that is no longer allowed."),
        ("undenied", "A request that is no longer denied."),
        ("reason", "Why some part is not decided."),
    ];
    let flags = flags.map(|(name, about)| Field::<bool>::new(name).computed(about));
    let texts = texts.map(|(name, about)| Field::<String>::new(name).computed(about));
    let request =
        ("request", Type::Dynamic, "An object with action and resource, and optionally principal and context.");
    vec![
        declare(
            "policy_compare",
            "What a change does to access. The example requests are JSON texts, or null.",
            vec![policy("old"), policy("new")],
            Type::Object([&flags[..], &texts].concat().into()),
            compare,
        ),
        declare(
            "policy_allows",
            "Whether a policy, taken alone, allows a request.",
            vec![policy("policy"), request],
            Type::Bool,
            allows,
        ),
        declare(
            "policy_split",
            "Several policies that each fit a size, and that grant the same when they are attached together.",
            vec![policy("policy"), ("limit", Type::Number, "The most characters in each, such as 6144.")],
            Type::List(Box::new(Type::String)),
            parts,
        ),
    ]
}

fn parse(name: &str, value: &Value) -> Result<Policy, String> {
    Policy::parse(value.as_str().unwrap_or_default()).map_err(|error| format!("{name} is not a policy: {error}"))
}

fn compare(arguments: &[Value], guess: Guess) -> Outcome {
    let old = parse("old", &arguments[0])?;
    let new = parse("new", &arguments[1])?;
    let service = guess(&[&old, &new]);
    let mut result = verdict::json(same(&old, &new, service), &access::compare(&old, &new, service));
    for witness in
        result.as_object_mut().into_iter().flatten().map(|(_, member)| member).filter(|member| member.is_object())
    {
        *witness = witness.to_string().into();
    }
    Ok(result.into())
}

fn allows(arguments: &[Value], guess: Guess) -> Outcome {
    let policy = parse("policy", &arguments[0])?;
    let given = Object::from_value(arguments[1].clone()).ok_or("request must be an object")?;
    if let Some((name, _)) =
        given.iter().find(|(name, _)| !["action", "resource", "principal", "context"].contains(name))
    {
        return Err(format!("request has the unknown key {name:?}; it takes action, resource, principal and context"));
    }
    let needed = |name: &str| given.value(name).as_text().ok_or(format!("request needs {name}, as a string"));
    let value = |(key, value): (&str, &Value)| {
        let many = || {
            value
                .items()
                .iter()
                .map(Value::as_text)
                .collect::<Option<_>>()
                .filter(|_| !matches!(value, Value::Map(_)))
                .map(ContextValue::Many)
        };
        Ok((
            key.to_owned(),
            value
                .as_text()
                .map(ContextValue::One)
                .or_else(many)
                .ok_or(format!("the context's {key:?} must be a value or a list of values"))?,
        ))
    };
    let context = Object::from_value(given.value("context").clone())
        .or(given.value("context").is_null().then(Object::default))
        .ok_or("the request's context must be an object")?
        .iter()
        .map(value)
        .collect::<Result<_, String>>()?;
    let request = Request {
        action: needed("action")?,
        resource: needed("resource")?,
        principal: given.value("principal").as_text(),
        context,
    };
    access::allows(&policy, &request, guess(&[&policy]))
        .map(Value::Bool)
        .map_err(|why| format!("it cannot be told, since {why}"))
}

fn parts(arguments: &[Value], _: Guess) -> Outcome {
    let limit =
        arguments[1].as_text().and_then(|digits| digits.parse::<u32>().ok()).ok_or("limit must be a whole number")?;
    let policy = Policy::parse(&parse("policy", &arguments[0])?.for_sending()).map_err(|error| error.to_string())?;
    Ok(Value::List(split(&policy, limit as usize)?.into_iter().map(Value::String).collect()))
}
