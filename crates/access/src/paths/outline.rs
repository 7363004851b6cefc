//! What a policy says about the table's actions, in enough detail to tell who is alike and which questions are worth a
//! search.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use steadyiam_policy::access::layered::fits;
use steadyiam_policy::{Arn, Service};

use super::steps::{Actions, TABLE};
use crate::document::{Document, DocumentPool, HeldPolicy, is_allow, listed, member};
use crate::estate::Principal;

const TIMES: [&str; 3] = ["aws:currenttime", "aws:epochtime", "aws:tokenissuetime"];
const LONGEST_SESSION_SECONDS: i64 = 36 * 3600;

/// The outline of one statement.
pub(super) struct Line {
    /// A number shared by statements that differ only in their Sid and actions.
    pub(super) body: usize,
    pub(super) allows: bool,
    pub(super) actions: Actions,
    /// Patterns that cover the statement's resources, and possibly more.
    pub(super) resources: Vec<String>,
    /// The statement is on `*`, with no condition.
    is_outright: bool,
    /// The patterns that the statement compares `aws:PrincipalArn` with.
    callers: Vec<String>,
    pub(super) reads_tags: bool,
    reads_name: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    pub(super) lines: Vec<Line>,
    pub(super) granted: Actions,
    /// Those of `granted` that are on `*`, with no condition.
    pub(super) granted_outright: Actions,
    pub(super) denied: Actions,
    pub(super) denied_outright: Actions,
    pub(super) reads_time: bool,
}

/// The document is kept alive, so that no other can reuse its address, which is the cache's key.
type Outlined = (Rc<Document>, Rc<Outline>);

/// The outlines and stand-in policies that all the searches of one run share.
pub struct OutlineCache {
    pool: DocumentPool,
    outlines: RefCell<HashMap<*const Document, Outlined>>,
    bodies: RefCell<HashMap<String, usize>>,
    /// The outline that allows everything, assumed of a policy that cannot be read.
    pub(super) widest: Rc<Outline>,
    /// A policy that denies every request dated in the past, so that an expired grant makes no path.
    pub(super) past: HeldPolicy,
    pub(super) everything: HeldPolicy,
    pub(super) all_of_iam: HeldPolicy,
}

fn actions_in(list: &Json) -> Actions {
    let patterns = listed(list).iter().filter_map(Json::as_str).map(str::to_ascii_lowercase);
    patterns.fold(0, |all, pattern| {
        let first = pattern.bytes().next().filter(|first| !b"*?".contains(first));
        let names = TABLE.actions.iter().map(|(_, folded)| folded).enumerate();
        let near = names.filter(|(_, name)| first.is_none_or(|first| name.as_bytes()[0] == first));
        near.filter(|(_, name)| fits(&pattern, name)).fold(all, |all, (place, _)| all | 1 << place)
    })
}

/// False for a resource pattern of a service that no step uses, such as a bucket's. Leaving those patterns out makes
/// more principals alike.
fn may_be_target(pattern: &str) -> bool {
    let service =
        Arn::parse(pattern).filter(|arn| !format!("{}{}", arn.partition, arn.service).contains(['*', '?', '$', '<']));
    service.is_none_or(|arn| TABLE.actions.iter().any(|(name, _)| name.split(':').next() == Some(arn.service)))
}

impl OutlineCache {
    /// `now` is in seconds since 1970.
    pub fn at(now: i64) -> Self {
        let pool = DocumentPool::default();
        let held = |statements: Json, label: &str| {
            let text = json!({"Version": "2012-10-17", "Statement": statements}).to_string();
            HeldPolicy::new(pool.document(&text, Service::Identity), label, Vec::new())
        };
        let allowing = |action: &str| json!({"Effect": "Allow", "Action": action, "Resource": "*"});
        let before = |operator: &str, key: &str, time: i64| {
            let condition = json!({operator: {key: time.to_string()}});
            json!({"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": condition})
        };
        let past = json!([
            before("DateLessThanIfExists", "aws:CurrentTime", now),
            before("NumericLessThanIfExists", "aws:EpochTime", now),
            before("DateLessThan", "aws:TokenIssueTime", now - LONGEST_SESSION_SECONDS),
        ]);
        let (callers, reads_tags, reads_name) = Default::default();
        let resources = vec!["*".to_owned()];
        let all = Line {
            body: usize::MAX,
            allows: true,
            actions: !0,
            resources,
            is_outright: true,
            callers,
            reads_tags,
            reads_name,
        };
        Self {
            widest: Rc::new(Outline {
                lines: vec![all],
                granted: !0,
                granted_outright: !0,
                denied: 0,
                denied_outright: 0,
                reads_time: false,
            }),
            past: held(past, "the time"),
            everything: held(allowing("*"), "a policy that allows everything"),
            all_of_iam: held(allowing("iam:*"), "a policy that allows all of IAM"),
            pool,
            outlines: RefCell::default(),
            bodies: RefCell::default(),
        }
    }

    pub(super) fn unknown(&self, label: &str, why: &str) -> HeldPolicy {
        HeldPolicy::new(self.pool.unknown(why), label, Vec::new())
    }

    /// The document's outline, cached. It is empty if the document cannot be read.
    pub(super) fn outline(&self, document: &Rc<Document>) -> Rc<Outline> {
        let new = || {
            let statements = if document.read().is_ok() { document.statements() } else { Vec::new() };
            let lines = Vec::from_iter(statements.iter().filter_map(|statement| self.line(statement, document)));
            let of = |all: &mut dyn Iterator<Item = &Line>| all.fold(0, |all, line| all | line.actions);
            let outline = Outline {
                granted: of(&mut lines.iter().filter(|line| line.allows)),
                granted_outright: of(&mut lines.iter().filter(|line| line.allows && line.is_outright)),
                denied: of(&mut lines.iter().filter(|line| !line.allows)),
                denied_outright: of(&mut lines.iter().filter(|line| !line.allows && line.is_outright)),
                reads_time: !lines.is_empty() && TIMES.iter().any(|key| document.mentions(key)),
                lines,
            };
            (document.clone(), Rc::new(outline))
        };
        self.outlines.borrow_mut().entry(Rc::as_ptr(document)).or_insert_with(new).1.clone()
    }

    fn line(&self, statement: &Json, document: &Document) -> Option<Line> {
        let actions = match member(statement, "NotAction") {
            Json::Null => actions_in(member(statement, "Action")),
            others => !actions_in(others),
        };
        let members = statement.as_object().filter(|_| actions != 0)?.iter();
        let texts = |list: &Json| Vec::from_iter(listed(list).iter().filter_map(Json::as_str).map(str::to_owned));
        let mut resources = Some(texts(member(statement, "Resource"))).filter(|all| !all.is_empty());
        resources.iter_mut().for_each(|all| all.retain(|pattern| may_be_target(pattern)));
        if resources.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        let kept = members.filter(|(key, _)| !["Sid", "Action", "NotAction", "Resource"].contains(&key.as_str()));
        let mut body = kept.clone().fold(format!("{resources:?}"), |body, (key, value)| format!("{body}{key}{value}"));
        let folded = body.to_ascii_lowercase();
        // Only Version 2012-10-17 reads `${` as a variable, so the same text under another version is another body.
        body.extend((body.contains("${") && document.text.contains("2012-10-17")).then_some('$'));
        let tests = member(statement, "Condition").as_object().into_iter().flat_map(|all| all.values());
        let mut bodies = self.bodies.borrow_mut();
        let count = bodies.len();
        Some(Line {
            body: *bodies.entry(body).or_insert(count),
            allows: is_allow(statement),
            actions,
            is_outright: kept.count() == 1 && resources.iter().flatten().any(|pattern| pattern == "*"),
            resources: resources.unwrap_or_else(|| vec!["*".to_owned()]),
            callers: tests.flat_map(|tests| texts(member(tests, "aws:PrincipalArn"))).collect(),
            reads_tags: folded.contains("aws:principaltag/"),
            reads_name: folded.contains("aws:user") || folded.contains("${aws:principalarn"),
        })
    }
}

impl Outline {
    pub(super) fn names(&self, actions: Actions) -> bool {
        (self.granted | self.denied) & actions != 0
    }
}

impl Line {
    pub(super) fn depends_on_caller(&self) -> bool {
        self.reads_tags || self.reads_name || !self.callers.is_empty()
    }

    /// Appends all that this statement's conditions can see of the caller.
    pub(super) fn describe(&self, caller: &Principal, caller_traits: &mut String) {
        for pattern in &self.callers {
            let (is_like, is_equal) = (fits(pattern, &caller.arn), pattern.eq_ignore_ascii_case(&caller.arn));
            caller_traits.push(char::from(b'0' + u8::from(is_like) + 2 * u8::from(is_equal)));
        }
        caller_traits.extend(self.reads_tags.then(|| format!("{:?}", caller.tags)));
        caller_traits.extend(self.reads_name.then_some(caller.arn.as_str()));
    }
}

/// A resource pattern with `${aws:username}` replaced by the caller's name, and any other variable by `*`.
pub(super) fn filled(pattern: &str, caller: &Principal) -> String {
    let mut parts = pattern.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| match part.split_once('}') {
        Some((key, rest)) if key.eq_ignore_ascii_case("aws:username") => text + &caller.name + rest,
        Some((_, rest)) => text + "*" + rest,
        None => text + "*",
    })
}
