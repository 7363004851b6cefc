//! Finds a text that matches some lists of patterns and not others. One that looks like a real value is preferred.

use super::{Demand, Solver};
use crate::Service;
use crate::access::glob::{Glob, Spent, Token, find};
use crate::access::model::{Dimension, Matcher, Pattern, Texts, VariablePattern};
use crate::access::principals::account_of;

/// The actions that are tried for a wildcard, when the policies name none that fits.
pub(in crate::access) const COMMON_ACTIONS: [&str; 9] = [
    "s3:GetObject",
    "s3:PutObject",
    "s3:ListBucket",
    "iam:PassRole",
    "ec2:RunInstances",
    "kms:Decrypt",
    "sqs:SendMessage",
    "sns:Publish",
    "sts:AssumeRole",
];

struct Lists<'m> {
    wanted: Vec<&'m Texts>,
    avoided: Vec<&'m Texts>,
}

fn usual_type(service: &str) -> &'static str {
    match service {
        "dynamodb" => "table/",
        "ec2" => "instance/",
        "ecr" => "repository/",
        "kms" => "key/",
        "lambda" => "function:",
        "logs" => "log-group:",
        "secretsmanager" => "secret:",
        "ssm" => "parameter/",
        _ => "",
    }
}

/// A plausible text for a `*` that follows `before`, such as a region or an account in an ARN.
fn filler(before: &str, dimension: &Dimension, action: &str, account: &str) -> String {
    let service = action.split(':').next().unwrap_or_default();
    let is_object = action.to_lowercase().contains("object");
    let (field, starts_field) = (before.matches(':').count(), before.ends_with(':'));
    match (before.starts_with("arn:"), field) {
        (true, 1) => {
            if starts_field {
                "aws"
            } else {
                ""
            }
        }
        (true, 2) if starts_field => service,
        (true, 3 | 4) if starts_field && before.contains(":s3:") => "",
        (true, 3) if starts_field => {
            if before.contains(":iam:") {
                ""
            } else {
                "us-east-1"
            }
        }
        (true, 4) if starts_field => account,
        (true, 5) if before.contains(":s3:::") && !before.contains('/') && is_object => "example/example",
        (false, 0) if before.is_empty() && *dimension == Dimension::Resource => {
            return match service {
                "s3" => format!("arn:aws:s3:::example{}", if is_object { "/example" } else { "" }),
                // MinIO's own actions take no resource.
                "admin" => "*".to_owned(),
                "iam" | "sts" => format!("arn:aws:iam::{account}:role/example"),
                _ => format!("arn:aws:{service}:us-east-1:{account}:{}example", usual_type(service)),
            };
        }
        (false, 0) if before.is_empty() => match dimension {
            Dimension::Key(name) => return crate::access::model::example_for(name, 0),
            _ => "example",
        },
        _ => "example",
    }
    .to_owned()
}

impl Solver<'_> {
    pub(super) fn text(
        &mut self,
        dimension: &Dimension,
        demands: &[Demand<'_>],
        action: &str,
    ) -> Result<Option<String>, Spent> {
        let of = |side: bool| {
            demands.iter().filter_map(move |(matcher, wanted)| {
                if let (Matcher::Texts(texts), true) = (matcher, *wanted == side) { Some(texts) } else { None }
            })
        };
        let mut lists = Lists { wanted: of(true).collect(), avoided: of(false).collect() };
        lists.wanted.sort_by_key(|texts| texts.patterns.len() + texts.open.len());
        self.choose(&lists, &mut Vec::new(), dimension, action)
    }

    /// Tries each way to pick one pattern from every wanted list. Once a literal is picked, it only needs checking.
    fn choose<'m>(
        &mut self,
        lists: &Lists<'m>,
        chosen: &mut Vec<&'m Glob>,
        dimension: &Dimension,
        action: &str,
    ) -> Result<Option<String>, Spent> {
        let Some(texts) = lists.wanted.get(chosen.len()) else { return self.within(lists, chosen, dimension, action) };
        let is_avoided =
            |open: &VariablePattern| lists.avoided.iter().flat_map(|texts| &texts.open).any(|other| other.covers(open));
        let open = texts.open.iter().filter(|open| !is_avoided(open)).map(|open| Err(&open.bound));
        let closed = texts.patterns.iter().map(|pattern| match pattern {
            Pattern::Literal(text) => Ok(text),
            Pattern::Glob(index) => Err(&texts.globs[*index]),
        });
        let mut options: Vec<Result<&String, &Glob>> = closed.chain(open).collect();
        if *dimension == Dimension::Resource && options.len() > 1 {
            options.sort_by_cached_key(|option| {
                misfit(&option.map_or_else(|glob| glob.filled('x', |_| String::new()), Clone::clone), action)
            });
        }
        self.budget.spend(1 + options.len() / 16)?;
        for option in options {
            let found = match option {
                Ok(text) => Some(text)
                    .filter(|text| {
                        chosen.iter().all(|glob| glob.matches(text)) && lists.admit(text, chosen.len() + 1, &is_avoided)
                    })
                    .cloned(),
                Err(glob) => {
                    chosen.push(glob);
                    let found = self.choose(lists, chosen, dimension, action)?;
                    chosen.pop();
                    found
                }
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn within(
        &mut self,
        lists: &Lists<'_>,
        chosen: &[&Glob],
        dimension: &Dimension,
        action: &str,
    ) -> Result<Option<String>, Spent> {
        let anything = Glob(vec![Token::Many(None)]);
        let chosen = if chosen.is_empty() { &[&anything] } else { chosen };
        let fits = |text: &String| {
            chosen.iter().all(|glob| glob.matches(text)) && !lists.avoided.iter().any(|texts| texts.matches(text))
        };
        let account = self.model.compiler.given.principal.as_deref().and_then(account_of).unwrap_or("111122223333");
        let plausible = |suffix: &'static str| {
            chosen.iter().map(move |glob| {
                glob.filled('x', |before| {
                    filler(before, dimension, action, account).replace("example", &format!("example{suffix}"))
                })
            })
        };
        let plausible = plausible("").chain(plausible("2")).find(fits);
        let found = match plausible {
            Some(text) => Some(text),
            None => {
                let literals = lists
                    .avoided
                    .iter()
                    .flat_map(|texts| &texts.literals)
                    .filter(|text| chosen.iter().all(|glob| glob.matches(text)));
                let mut literals: Vec<Glob> = literals.map(|text| Glob::exactly(text)).collect();
                literals.sort();
                let avoided: Vec<&Glob> =
                    lists.avoided.iter().flat_map(|texts| &texts.globs).chain(&literals).collect();
                find(chosen, &avoided, &mut self.budget)?
            }
        };
        Ok(found.map(|text| {
            if *dimension == Dimension::Action { self.named_actions().find(fits).unwrap_or(text) } else { text }
        }))
    }

    /// Real actions to use as examples: those that the policies name, even if the catalogue lacks them, and then the
    /// common ones.
    fn named_actions(&self) -> impl Iterator<Item = String> {
        let (tests, rules) =
            (self.model.tests.iter().filter(|test| test.dimension == Dimension::Action), self.model.compiler.rules);
        let patterns = tests
            .filter_map(|test| if let Matcher::Texts(texts) = &test.matcher { Some(&texts.patterns) } else { None })
            .flatten();
        let named =
            patterns.filter_map(|pattern| if let Pattern::Literal(text) = pattern { Some(text.clone()) } else { None });
        let common =
            COMMON_ACTIONS.iter().filter(move |name| rules.service != Service::Trust || name.starts_with("sts:"));
        named.chain(common.map(move |name| rules.value(crate::grammar::Kind::Action, name)))
    }
}

impl Lists<'_> {
    /// Whether `text` can match each wanted list from the index `from` on, and matches no avoided list.
    fn admit(&self, text: &str, from: usize, is_avoided: &impl Fn(&VariablePattern) -> bool) -> bool {
        let may_have = |texts: &&Texts| {
            texts.matches(text) || texts.open.iter().any(|open| !is_avoided(open) && open.bound.matches(text))
        };
        self.wanted[from..].iter().all(may_have) && !self.avoided.iter().any(|texts| texts.matches(text))
    }
}

/// A sort key for how badly a resource suits an action: it is in another service, or is a bucket in place of an object
/// or the reverse.
fn misfit(resource: &str, action: &str) -> (bool, bool) {
    let service = action.split(':').next().unwrap_or_default();
    (
        resource.split(':').nth(2) != Some(service),
        service == "s3" && resource.contains('/') != action.to_lowercase().contains("object"),
    )
}
