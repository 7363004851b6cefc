//! Which arguments a sensitive value can reach. Core does not tell a provider, so it is read from the configuration.
//!
//! A value starts out sensitive in a variable or output that says so, in a call of `sensitive()`, or in an attribute of
//! some resource. References are then followed by name. Every doubt counts as sensitive: a file that does not parse, a
//! type that no block declares, and any attribute of a resource but a few such as `arn`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Configuration;
use super::expressions::{self, Expression};
use crate::address::within;
use crate::state::StateFile;

/// Attributes that identify an object, and that providers therefore do not declare sensitive.
const NEVER_SENSITIVE: &[&str] = &[
    "account_id",
    "arn",
    "arns",
    "bucket",
    "dns_suffix",
    "id",
    "ids",
    "key_id",
    "name",
    "names",
    "partition",
    "policy_arn",
    "region",
    "unique_id",
];
/// Attributes that are made of all of a block's arguments.
const RENDERED: &[&str] = &["json", "minified_json"];
/// Arguments that no value comes from.
const META_ARGUMENTS: &[&str] =
    &["connection", "count", "depends_on", "lifecycle", "provider", "providers", "provisioner"];

/// The arguments that can be sensitive, for each declared type.
type Arguments = BTreeMap<String, BTreeSet<String>>;
/// The lazy result of the analysis. `None` if the configuration cannot be read.
type Reached = LazyLock<Option<Arguments>, Box<dyn FnOnce() -> Option<Arguments> + Send>>;

/// Which arguments can be sensitive. That is worked out at the first question, since most runs ask none. The default
/// has no sensitive values.
#[derive(Clone, Default)]
pub struct Sensitivity(Option<Arc<Reached>>);

/// Takes the place of a type's name for blocks that are neither a resource nor a data source.
const NO_TYPE: &str = "";

impl Sensitivity {
    /// `read` gives the configuration when it is first needed. `state` adds what was sensitive at the last apply.
    pub fn of(read: impl FnOnce() -> Option<Configuration> + Send + 'static, state: Option<&StateFile>) -> Self {
        let stored = state.map(StateFile::sensitive_attributes).unwrap_or_default();
        let work_out = move || {
            let mut reached = Flow::of(&read()?)?.reached();
            for (type_name, attribute) in stored {
                reached.entry(type_name).and_modify(|arguments| _ = arguments.insert(attribute));
            }
            Some(reached)
        };
        Self(Some(Arc::new(LazyLock::new(Box::new(work_out)))))
    }

    /// Asks a question about the sensitive arguments. The answer is yes if the configuration cannot be read.
    fn ask(&self, question: impl FnOnce(&Arguments) -> bool) -> bool {
        self.0.as_deref().is_some_and(|reached| LazyLock::force(reached).as_ref().is_none_or(question))
    }

    /// Whether `argument` can be sensitive in some resource or data source of this type.
    pub fn reaches(&self, type_name: &str, argument: &str) -> bool {
        self.ask(|all| all.get(type_name).is_none_or(|arguments| arguments.contains(argument)))
    }

    /// Whether the configuration declares this type, or may.
    pub fn may_declare(&self, type_name: &str) -> bool {
        self.ask(|all| all.contains_key(type_name))
    }

    /// Whether any expression can be sensitive.
    pub fn reaches_anything(&self) -> bool {
        self.ask(|all| all.values().any(|arguments| !arguments.is_empty()))
    }
}

/// Something that has a value: a block's address, such as `module.a.variable.token` or `locals`, and an argument.
type Name = (String, String);

#[derive(Default)]
struct Flow {
    /// Each expression, with the module that it is in.
    expressions: Vec<(String, Expression)>,
    /// The type of each resource and data source, by its address.
    types: BTreeMap<String, String>,
    sensitive: BTreeSet<Name>,
}

/// In a [`Name`], stands for any argument of the block.
const ANY: &str = "*";

impl Flow {
    fn of(configuration: &Configuration) -> Option<Self> {
        let mut flow = Self::default();
        for file in &configuration.0 {
            for expression in expressions::in_file(&file.text, file.is_json)? {
                if let [_, type_name, _] = &expression.block[..] {
                    flow.types.insert(address(&file.module, &expression.block), type_name.clone());
                }
                flow.expressions.push((file.module.clone(), expression));
            }
        }
        Some(flow)
    }

    fn reached(mut self) -> Arguments {
        let mut reached = BTreeMap::from_iter(self.types.values().map(|name| (name.clone(), BTreeSet::new())));
        let expressions = std::mem::take(&mut self.expressions);
        let mut open = Vec::from_iter(expressions.iter().map(|(module, one)| (module, one, self.sources(module, one))));
        loop {
            let (found, rest): (Vec<_>, Vec<_>) = open.into_iter().partition(|(.., sources)| {
                sources.as_ref().is_none_or(|names| names.iter().any(|name| self.sensitive.contains(name)))
            });
            if found.is_empty() {
                return reached;
            }
            for (module, expression, _) in found {
                self.sensitive.extend(targets(module, expression));
                let type_name = self.types.get(&address(module, &expression.block)).map_or(NO_TYPE, String::as_str);
                reached.entry(type_name.to_owned()).or_default().insert(expression.argument.clone());
            }
            open = rest;
        }
    }

    /// The names that the expression refers to. `None` if it is sensitive whatever they are.
    fn sources(&self, module: &str, Expression { block, argument, text }: &Expression) -> Option<Vec<Name>> {
        // A template is not analysed, and can call `sensitive` itself.
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b(sensitive|templatefile|templatestring)\s*\(").expect("a valid pattern"));
        static ROOT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w-]+\s*\.").expect("a valid pattern"));
        let is_marking = ["variable", "output"].contains(&block[0].as_str())
            && ["sensitive", "ephemeral"].contains(&argument.as_str())
            && text != "false";
        if is_marking || CALL.is_match(text) {
            return None;
        }
        let mut sources = Vec::new();
        let is_unused = block[0] == "variable" || (block[0] != "locals" && META_ARGUMENTS.contains(&argument.as_str()));
        for root in ROOT.find_iter(text).filter(|_| !is_unused) {
            let name = |address: &str, argument: &str| (within(module, address), argument.to_owned());
            // A minus sign before a name is an operator.
            sources.push(
                match steps(text[root.start()..].trim_start_matches(|c: char| c == '-' || c.is_numeric()))[..] {
                    ["var", variable, ..] => name(&format!("variable.{variable}"), ANY),
                    ["local", local, ..] => name("locals", local),
                    ["each", "value", ..] => (address(module, block), "for_each".to_owned()),
                    ["module", call, output, ..] => name(&format!("module.{call}.output.{output}"), ANY),
                    ["module", call] => name(&format!("module.{call}.output"), ANY),
                    ["ephemeral", ..] => return None,
                    ref steps => {
                        let (block, rest) =
                            steps.split_at(steps.len().min(if steps.first() == Some(&"data") { 3 } else { 2 }));
                        let block = block.join(".");
                        match rest.first() {
                            _ if !self.types.contains_key(&within(module, &block)) => continue,
                            Some(attribute) if NEVER_SENSITIVE.contains(attribute) => name(&block, attribute),
                            Some(attribute) if RENDERED.contains(attribute) => name(&block, ANY),
                            _ => return None,
                        }
                    }
                },
            );
        }
        Some(sources)
    }
}

fn address(module: &str, block: &[String]) -> String {
    within(module, &block[usize::from(block[0] == "resource")..].join("."))
}

/// The names that become sensitive if the expression is.
fn targets(module: &str, Expression { block, argument, .. }: &Expression) -> Vec<Name> {
    let own = address(module, block);
    let further = match block[0].as_str() {
        "module" => Some(format!("{own}.variable.{argument}")),
        "output" => Some(within(module, "output")),
        _ => None,
    };
    let whole = further.into_iter().chain([own.clone()]).map(|address| (address, ANY.to_owned()));
    whole.chain([(own, argument.clone())]).collect()
}

/// The names at the start of `text`, such as `a`, `b` and `c` for `a.b[0].c + 1`.
fn steps(text: &str) -> Vec<&str> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\[[^\[\]]*\]|\s*\.\s*(?:\*|\d+\b))*\s*\.\s*([\w-]+)").expect("a valid pattern")
    });
    let (first, mut rest) = text.split_at(text.find('.').unwrap_or(0));
    let mut steps = vec![first.trim_end()];
    while let Some(step) = STEP.captures(rest).and_then(|found| found.get(1)) {
        steps.push(step.as_str());
        rest = &rest[step.end()..];
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: &str = r#"
variable "secret" { sensitive = true }
variable "open" { sensitive = false }
locals {
  far  = "${local.near}/*"
  near = var.secret
  open = var.open
}
module "m" {
  passed = var.secret
  open   = "x"
}
resource "other" "o" { name = var.secret }
data "document" "closed" {
  statement { resources = [var.secret] }
}
data "document" "open" {}
"#;
    const MODULE: &str = r#"{"variable": {"passed": {}, "open": {}, "marked": {"sensitive": true}},
"output": {"passed": {"value": "${\nvar.passed}"}, "open": {"value": "${var.open}"}, "marked": {"value": "${var.marked}"},
"said": {"value": 1, "sensitive": true}}}"#;

    fn of(resource: String) -> Sensitivity {
        let read = move || {
            let mut configuration = Configuration::default();
            for (key, name, text) in [("", "a.tf", ROOT), ("m", "a.tf.json", MODULE), ("", "b.tf", &resource)] {
                configuration.add(key, name, text.as_bytes());
            }
            Some(configuration)
        };
        Sensitivity::of(read, None)
    }

    #[test]
    fn a_sensitive_value_is_followed_to_the_arguments_that_it_reaches() {
        for (body, is_reached) in [
            (r#"policy = "s3.amazonaws.com""#, false),
            ("policy = [var.open, local.open, module.m.open, other.o[0].arn, data.document.open.json]", false),
            ("name = var.secret\ndepends_on = [other.o]", false),
            ("for_each = local.near\npolicy = each.key", false),
            ("for_each = local.near\npolicy = each.value.x", true),
            ("policy = -var.secret", true),
            ("policy = <<EOT\n${local.far}\nEOT", true),
            (r#"policy = sensitive("x")"#, true),
            (r#"policy = templatefile("policy.tpl", {})"#, true),
            ("policy = local.open[var.secret]", true),
            ("policy = module.m.passed", true),
            (r#"policy = module.m["k"].marked"#, true),
            ("policy = module.m.said", true),
            ("policy = module.m", true),
            ("policy = other.o.name", true),
            ("policy = other.o.password", true),
            ("policy = [for o in other.o : o.arn]", true),
            ("policy = data.document.closed.json", true),
            ("dynamic \"policy\" {\n for_each = [var.secret]\n}", true),
            ("policy = ", true),
        ] {
            let sensitivity = of(format!("resource \"t\" \"r\" {{\n{body}\n}}"));
            assert_eq!(sensitivity.reaches("t", "policy"), is_reached, "{body}");
            assert!(sensitivity.reaches("undeclared", "policy"));
        }
    }
}
