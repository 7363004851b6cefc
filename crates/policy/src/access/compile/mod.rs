//! Compiles policy documents into a [`Model`], by the rules of each one's service.

pub(super) mod condition;
pub(super) mod derived_keys;
mod fields;
mod patterns;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Request;
use super::glob::{Glob, Token};
use super::model::{CompiledPolicy, Compiler, Dimension, Keys, Matcher, Model, Point, Statement, Test, Texts};
use super::principals::{ANONYMOUS, Who, account_of};
use super::term::{Given, Layer};
use crate::grammar::{Entry, Kind, Rules, Slot};
use crate::json::Node;
use crate::{Dialect, Policy, Service, quoted};
use patterns::Syntax;

pub(super) const S3: &str = "arn:aws:s3:::";

/// The S3 actions that MinIO checks only against an object, and those that it checks only against a bucket.
const ON_OBJECTS: &[&str] = &[
    "GetObject",
    "PutObject",
    "DeleteObject",
    "GetObjectVersion",
    "DeleteObjectVersion",
    "GetObjectTagging",
    "PutObjectTagging",
    "DeleteObjectTagging",
    "AbortMultipartUpload",
    "ListMultipartUploadParts",
];
const ON_BUCKETS: &[&str] = &[
    "ListBucket",
    "ListBucketVersions",
    "ListBucketMultipartUploads",
    "GetBucketLocation",
    "CreateBucket",
    "DeleteBucket",
    "GetBucketPolicy",
    "PutBucketPolicy",
    "DeleteBucketPolicy",
];

struct Builder<'a, 'k> {
    model: Model<'a>,
    /// Each test's index by its text. A test that two policies share is compiled once, and so cancels out.
    known: HashMap<String, usize>,
    /// The index of each [`Token::Variable`].
    symbols: HashMap<String, usize>,
    /// The type under which each principal was first named.
    principal_types: HashMap<String, String>,
    pinned: Option<&'k Keys>,
    /// Whether the document's Version has policy variables.
    has_variables: bool,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(dialect: Dialect<'a>, layers: &'a [Layer<'a>], given: &'a Given) -> Self {
        let rules = Rules::new(dialect, layers.iter().map(|layer| layer.policy));
        Self { rules, layers, given, is_for_one_request: false }
    }

    /// A compiler for several layers. It takes the service of a resource's policy if there is one, since that service
    /// decides which callers are possible.
    pub(super) fn of(layers: &'a [Layer<'a>], given: &'a Given) -> Self {
        let services = layers.iter().map(|layer| layer.service);
        let service = services.max_by_key(|service| service.needs_principal()).unwrap_or(Service::Identity);
        Self::new(service.into(), layers, given)
    }

    pub(super) fn fixed_action(&self) -> Option<String> {
        self.given.action.as_ref().map(|action| self.rules.value(Kind::Action, action))
    }

    /// The tests that fix the request's action and resource to the given ones.
    pub(super) fn fixed_tests(&self) -> impl Iterator<Item = Test> {
        let resource = self.given.resource.as_deref().map(|resource| self.resource(resource));
        [(Dimension::Action, self.fixed_action()), (Dimension::Resource, resource)].into_iter().filter_map(
            |(dimension, value)| {
                let mut texts = Texts::default();
                texts.add_literal(value?);
                Some(Test::on(dimension, Matcher::Texts(texts), false))
            },
        )
    }

    /// MinIO checks a request about a bucket against `bucket/`.
    fn resource(&self, arn: &str) -> String {
        if self.is_minio() && arn.starts_with(S3) && !arn.contains('/') { format!("{arn}/") } else { arn.to_owned() }
    }

    pub(super) fn is_minio(&self) -> bool {
        self.rules.service.is_minio()
    }

    pub(super) fn key(&self, name: &str) -> String {
        if self.is_minio() { name.to_owned() } else { name.to_ascii_lowercase() }
    }

    pub(super) fn point(&self, request: &Request) -> Point {
        let principal = request
            .principal
            .as_deref()
            .map_or(ANONYMOUS.to_owned(), |name| self.rules.value(Kind::AwsPrincipal, name));
        let keys = request
            .context
            .iter()
            .map(|(name, value)| (self.key(name), value.values().to_vec()))
            .filter(|(_, values)| !values.is_empty());
        let derived = derived_keys::derived(&principal, &request.resource).into_iter().filter(|_| !self.is_minio());
        let keys =
            derived.filter_map(|(key, value)| Some((key.to_owned(), vec![value?.to_owned()]))).chain(keys).collect();
        let resource = self.resource(&request.resource);
        Point { action: self.rules.value(Kind::Action, &request.action), resource, principal, keys }
    }

    /// Compiles the layers. With `pinned`, each policy variable is replaced by its value there. Without, a pattern that
    /// has a variable is kept as such.
    pub(super) fn model(self, pinned: Option<&Keys>) -> Model<'a> {
        let model = Model {
            compiler: self,
            tests: Vec::new(),
            sides: Default::default(),
            impossible: Vec::new(),
            any_action: 0,
            sets: HashSet::new(),
            spellings: BTreeMap::new(),
            asked_actions: Vec::new(),
            variables: Vec::new(),
            pinned: pinned.cloned(),
        };
        let mut builder = Builder {
            model,
            known: HashMap::new(),
            symbols: HashMap::new(),
            principal_types: HashMap::new(),
            pinned,
            has_variables: false,
        };
        builder.model.any_action = builder.actions(&["*"], false);
        for layer in self.layers {
            builder.model.compiler.rules.service = layer.service;
            let side = builder.side(layer.policy);
            builder.model.sides.push(side);
        }
        builder.model.compiler = self;
        if self.is_minio() {
            builder.rule_out_what_minio_never_asks();
        } else {
            builder.model.rule_out_contradictory_keys();
        }
        builder.model
    }
}

fn is_about_nobody(entry: &Entry<'_>) -> bool {
    entry.key == "Principal" && !entry.member.node.is_null() && entry.member.node.names_nobody()
}

/// The texts of a list's items. `None` if an item is a list, an object or null.
fn scalars(list: &Node) -> Option<Vec<&str>> {
    list.items().iter().map(Node::scalar).collect()
}

impl Builder<'_, '_> {
    fn test(&mut self, identity: String, make: impl FnOnce(&mut Self) -> Test) -> usize {
        if let Some(index) = self.known.get(&identity) {
            return *index;
        }
        let test = make(self);
        self.model.tests.push(test);
        *self.known.entry(identity).or_insert(self.model.tests.len() - 1)
    }

    /// A key for a list of values that is the same in any order.
    fn identity(&self, label: &str, values: &[&str]) -> String {
        let mut sorted = values.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let variables = self.has_variables && values.iter().any(|value| value.contains("${"));
        sorted
            .iter()
            .fold(format!("{label} {variables}"), |all, value| all + "\0" + &value.len().to_string() + " " + value)
    }

    /// A test that is not understood, and so can come out either way.
    fn free(&mut self, why: String, text: &str) -> usize {
        self.test(format!("free {why} {text}"), |_| Test::on(Dimension::Free(why), Matcher::Anything, false))
    }

    fn side(&mut self, policy: &Policy) -> CompiledPolicy {
        let entries = self.model.compiler.rules.entries(Slot::Document, &policy.root).unwrap_or_default();
        let members = |key: &'static str| {
            entries.iter().filter(move |entry| entry.key == key && !entry.void).map(|entry| &entry.member.node)
        };
        self.has_variables =
            self.model.compiler.is_minio() || members("Version").any(|version| version.string() == Some("2012-10-17"));
        let mut side = CompiledPolicy::default();
        let is_odd = |key: &str| !["Version", "Id", "Statement"].contains(&key);
        if members("Statement").count() > 1
            || members("Version").count() > 1
            || entries.iter().any(|entry| !entry.void && is_odd(&entry.key))
        {
            let odd: String = entries
                .iter()
                .filter(|entry| is_odd(&entry.key))
                .map(|entry| entry.key.clone() + &entry.member.node.compact())
                .collect();
            side.flaws.push((
                if odd.is_empty() { policy.root.compact() } else { odd },
                "the document has a repeated or unknown key".to_owned(),
            ));
        }
        for (position, node) in members("Statement").flat_map(Node::items).enumerate() {
            match self.statement(node) {
                Ok(Some((allows, statement))) => {
                    if allows { &mut side.allows } else { &mut side.denies }.push(statement);
                    side.positions.push((position, allows));
                }
                Ok(None) => {}
                Err(why) => side.flaws.push((
                    format!("{:?}", self.model.compiler.rules.form(Slot::Statement, node)),
                    format!("a statement {why}"),
                )),
            }
        }
        side
    }

    /// Whether the statement allows, and its tests. `None` if it applies to no request.
    fn statement(&mut self, node: &Node) -> Result<Option<(bool, Statement)>, &'static str> {
        let (rules, minio) = (self.model.compiler.rules, self.model.compiler.is_minio());
        let entries = rules.entries(Slot::Statement, node).ok_or("is not an object")?;
        let (mut seen, mut effect, mut action, mut rest) = (HashSet::new(), None, None, Vec::new());
        let mut is_about_s3 = true;
        // A statement that names nobody applies to no request, whereas one that has no Principal is taken to apply to
        // all.
        if !minio && entries.iter().any(|entry| entry.void && is_about_nobody(entry)) {
            return Ok(None);
        }
        for entry in entries.iter().filter(|entry| !entry.void) {
            let (key, node) = (entry.key.as_str(), &entry.member.node);
            let (base, negated) = key.strip_prefix("Not").map_or((key, false), |base| (base, true));
            if !seen.insert(base) {
                return Err("has a key twice, or with its Not form");
            }
            match key {
                "Sid" => {}
                "Effect" => effect = node.string().map(|text| rules.value(Kind::Effect, text)),
                "Action" | "NotAction" => {
                    let actions = scalars(node).ok_or("has a nested list")?;
                    is_about_s3 = negated
                        || !actions
                            .iter()
                            .all(|name| ["admin:", "sts:", "kms:"].iter().any(|start| name.starts_with(start)));
                    action = Some(self.actions(&actions, negated));
                }
                "Resource" | "NotResource" => {
                    rest.push(self.resources(&scalars(node).ok_or("has a nested list")?, negated))
                }
                "Condition" => rest.extend(self.conditions(node).ok_or("has a Condition of the wrong shape")?),
                "NotPrincipal" if minio => {}
                "Principal" | "NotPrincipal" => {
                    rest.push(self.principals(node, negated).ok_or("has a principal of the wrong shape")?)
                }
                // MinIO drops an unknown key.
                _ if minio => {}
                _ => rest.push(self.free(format!("a statement has the unknown key {}", quoted(key)), &node.compact())),
            }
        }
        if minio && !is_about_s3 {
            rest.retain(|index| self.model.tests[*index].dimension != Dimension::Resource);
        }
        rest.sort_unstable();
        rest.dedup();
        let allows = match effect.as_deref() {
            Some("Allow") => true,
            Some("Deny") => false,
            _ => return Err("has no Effect of Allow or Deny"),
        };
        // KMS takes a statement without a resource, and does nothing with it.
        let is_void = rules.service == Service::Kms && !seen.contains("Resource");
        Ok(action.filter(|_| !is_void).map(|action| (allows, Statement { action, rest })))
    }

    fn actions(&mut self, listed: &[&str], negated: bool) -> usize {
        // The key is not sorted: sorting thousands of actions costs more than comparing the few reordered lists.
        self.test(listed.iter().fold(format!("action {negated}"), |all, name| all + "\0" + name), |builder| {
            let (rules, mut texts) = (builder.model.compiler.rules, Texts::default());
            for name in listed {
                texts.add_plain(if *name == "*" { "*:*".to_owned() } else { rules.value(Kind::Action, name) });
            }
            if rules.service.is_minio() && texts.matches("s3:GetObjectVersion") {
                texts.add_plain("s3:GetObject".to_owned());
            }
            Test::on(Dimension::Action, Matcher::Texts(texts), negated)
        })
    }

    fn resources(&mut self, listed: &[&str], negated: bool) -> usize {
        self.test(self.identity(&format!("resource {negated}"), listed), |builder| {
            if !builder.model.compiler.is_minio() {
                return Test::on(Dimension::Resource, Matcher::Texts(builder.texts(listed, Syntax::Resource)), negated);
            }
            // A pattern without wildcards also matches the request `bucket/`.
            let also = |pattern: &&str| {
                (!pattern.contains(['*', '?']) && !pattern.ends_with('/')).then(|| format!("{pattern}/"))
            };
            let with_slash: Vec<String> =
                listed.iter().filter_map(also).filter(|pattern| pattern.matches('/').count() == 1).collect();
            let all: Vec<&str> = with_slash.iter().map(String::as_str).chain(listed.iter().copied()).collect();
            Test::on(Dimension::Resource, Matcher::Texts(builder.texts(&all, Syntax::Glob)), negated)
        })
    }

    fn principals(&mut self, node: &Node, negated: bool) -> Option<usize> {
        let rules = self.model.compiler.rules;
        let mut listed = Vec::from_iter((node.string() == Some("*")).then_some(Who::Anyone));
        for entry in if listed.is_empty() {
            rules.entries(Slot::Principal { star_is_aws_star: false }, node)?
        } else {
            Vec::new()
        } {
            if entry.void && !rules.service.is_minio() {
                continue;
            }
            for name in scalars(&entry.member.node)?.into_iter().map(|name| rules.value(Kind::AwsPrincipal, name)) {
                // A request has only its caller's name, so it cannot tell apart two types of principal with one name.
                if name != "*"
                    && *self.principal_types.entry(name.clone()).or_insert_with(|| entry.key.clone()) != entry.key
                {
                    let why = format!("{} is named as two types of principal", quoted(&name));
                    return Some(self.free(why, &format!("{negated} {}", node.compact())));
                }
                listed.extend(match (entry.key.as_str(), name.as_str()) {
                    ("AWS", "*") if rules.service == Service::Trust => Some(Who::AnyOfAws),
                    ("AWS" | "*", "*") => Some(Who::Anyone),
                    // On MinIO a bucket policy governs anonymous callers only.
                    _ if rules.service.is_minio() => None,
                    // A root ARN in `Principal` means the whole account. In `NotPrincipal` it spares only the root
                    // itself.
                    ("AWS", root) if root.ends_with(":root") && !negated => {
                        Some(account_of(root).map_or(Who::Named(name.clone()), |id| Who::Account(id.to_owned())))
                    }
                    _ => Some(Who::Named(name)),
                });
            }
        }
        Some(self.test(format!("principal {negated} {listed:?}"), |_| {
            Test::on(Dimension::Principal, Matcher::Principals(listed.into_iter().collect()), negated)
        }))
    }

    fn rule_out_what_minio_never_asks(&mut self) {
        let bucket =
            || Glob::exactly(S3).0.into_iter().chain([Token::One(Some('/')), Token::Many(Some('/')), Token::Char('/')]);
        let object = Glob(bucket().chain([Token::One(None), Token::Many(None)]).collect());
        let anything = Glob(bucket().chain([Token::Many(None)]).collect());
        for (names, shape) in [(ON_OBJECTS, object), (ON_BUCKETS, Glob(bucket().collect())), (&["*"], anything)] {
            let (mut actions, mut resources) = (Texts::default(), Texts::default());
            names.iter().for_each(|name| actions.add_plain(format!("s3:{name}")));
            resources.add(shape);
            let first = self.model.tests.len();
            self.model.tests.extend([
                Test::on(Dimension::Action, Matcher::Texts(actions), false),
                Test::on(Dimension::Resource, Matcher::Texts(resources), true),
            ]);
            self.model.impossible.push(Statement { action: first, rest: vec![first + 1] });
        }
    }
}
