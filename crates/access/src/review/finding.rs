//! What a review reports, and how findings with one cause become one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use steadyiam_policy::access::Request;
use steadyiam_policy::access::layered::{Action, Level};
use steadyiam_policy::quoted;

use crate::document::{Cited, Document, HeldPolicy, Origin};
use crate::inventory::Moment;
use crate::paths::Path;
use crate::rulebook::Rule;

/// The most subjects that a summary names.
const MOST_NAMED_SUBJECTS: usize = 2;

const IN_THE_PAST: [(&str, &str); 5] = [
    ("will no longer", "ceased to"),
    ("will lose", "lost"),
    ("will gain", "gained"),
    ("will get", "got"),
    ("will", "came to"),
];

const IN_THE_PRESENT: [(&str, &str); 4] =
    [("will be", "is"), ("will have", "has"), ("will give", "gives"), ("will trust", "trusts")];

/// Ordered from the gravest. A finding of `Unknown` could be `High` or worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Critical,
    High,
    Unknown,
    Medium,
    Low,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Admin,
    Path,
    Public,
    CrossAccount,
    Guardrail,
    Credentials,
    Lockout,
    Gain,
    Loss,
    Rule,
    Unknown,
}

#[derive(Clone)]
pub struct Finding {
    pub severity: Severity,
    pub kind: Kind,
    /// The principals or resources that the finding is about, in words.
    pub subjects: Vec<String>,
    /// What the plan does to the subjects, such as "will gain access". It reads the same after one subject or several.
    pub predicate: String,
    /// ARNs, where they are known.
    pub principals: Vec<String>,
    pub resources: Vec<String>,
    /// A request that is denied before and allowed after; for a loss or a lockout, the reverse.
    pub example: Option<Request>,
    /// For a weakened guardrail, a request that it no longer stops. The request may still lack a grant.
    pub unbarred: Option<Request>,
    pub statement: Option<Cited>,
    /// The first subject's path to administrator access.
    pub path: Option<Path>,
    pub note: Option<String>,
    /// For a weakened guardrail, what the plan leaves in its place. It is only for the finding's id.
    pub outcome: Vec<String>,
    /// The actions that are gained, as far as the catalogue of actions lists them.
    pub(super) actions: Vec<&'static Action>,
    pub origins: Vec<Rc<Origin>>,
    /// The finding rests on a sensitive policy, so it shows no request and no statement's text.
    pub is_sensitive: bool,
    /// The summary ends with the example's action.
    pub(super) names_action: bool,
    /// The policy that causes the finding. Findings on all its holders are merged into one.
    pub(super) about: Option<*const Document>,
}

#[derive(PartialEq)]
enum Effect {
    Allow,
    Deny,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["critical", "high", "unknown", "medium", "low"][self as usize]
    }
}

impl Kind {
    pub const NAMES: [&str; 11] = [
        "admin",
        "path",
        "public",
        "cross-account",
        "guardrail",
        "credentials",
        "lockout",
        "gain",
        "loss",
        "rule",
        "unknown",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl Finding {
    pub(super) fn new(severity: Severity, kind: Kind, predicate: impl Into<String>) -> Self {
        let (subjects, principals, resources, example, unbarred, statement, origins, is_sensitive, names_action, about) =
            Default::default();
        let predicate = predicate.into();
        Self {
            severity,
            kind,
            subjects,
            predicate,
            principals,
            resources,
            example,
            unbarred,
            statement,
            path: None,
            note: None,
            outcome: Vec::new(),
            actions: Vec::new(),
            origins,
            is_sensitive,
            names_action,
            about,
        }
    }

    pub(super) fn unknown(what: &str, why: &str) -> Self {
        Self::new(Severity::Unknown, Kind::Unknown, format!("may be affected by {what}, which is not evaluated: {why}"))
    }

    pub(super) fn against(rule: &Rule, predicate: &str) -> Self {
        Self::new(Severity::Critical, Kind::Rule, format!("{predicate}, against the rule {:?}", rule.name))
    }

    pub(super) fn unproved(rule: &Rule, why: &str) -> Self {
        Self::new(Severity::Unknown, Kind::Unknown, format!("may break the rule {:?}: {why}", rule.name))
    }

    pub(super) fn showing(self, request: &Request) -> Self {
        Self { example: Some(request.clone()), ..self }
    }

    pub(super) fn caused_by<'a>(mut self, all: impl IntoIterator<Item = &'a HeldPolicy>) -> Self {
        self.origins.extend(all.into_iter().flat_map(|held| &held.origins).cloned());
        self
    }

    /// Cites the first Allow in `all` that applies to `request`, and adds the resources behind it as causes. A
    /// statement that is cited already stays.
    pub(super) fn citing_allow<'a>(self, all: impl IntoIterator<Item = &'a HeldPolicy>, request: &Request) -> Self {
        self.citing_beyond(&Vec::from_iter(all), &[], request, Effect::Allow)
    }

    /// Like [`Self::citing_allow`], for the first Deny.
    pub(super) fn citing_deny<'a>(self, all: impl IntoIterator<Item = &'a HeldPolicy>, request: &Request) -> Self {
        self.citing_beyond(&Vec::from_iter(all), &[], request, Effect::Deny)
    }

    /// Like [`Self::citing_allow`], but passes over a statement that `others` have too.
    pub(super) fn citing_new_allow(self, all: &[&HeldPolicy], others: &[&HeldPolicy], request: &Request) -> Self {
        self.citing_beyond(all, others, request, Effect::Allow)
    }

    /// Cites the first statement in `all` that has `effect` on `request`, and that `others` do not have too.
    fn citing_beyond(self, all: &[&HeldPolicy], others: &[&HeldPolicy], request: &Request, effect: Effect) -> Self {
        let allows = effect == Effect::Allow;
        let had = Vec::from_iter(others.iter().flat_map(|held| held.cite(request)).map(|cited| cited.statement));
        let is_new =
            |cited: &Cited| cited.allows == allows && (cited.statement.is_null() || !had.contains(&cited.statement));
        match all
            .iter()
            .find_map(|held| Some((*held, held.cite(request).into_iter().find(is_new)?)))
            .filter(|_| self.statement.is_none())
        {
            Some((held, cited)) => {
                Self { statement: Some(cited), about: self.about.or(Some(Rc::as_ptr(&held.document))), ..self }
                    .caused_by([held])
            }
            None => self,
        }
    }

    /// Drops the example and other details if any policy in `asked` is sensitive, since a value in a request can come
    /// from any policy that was searched.
    pub(super) fn hidden_if<'a>(mut self, asked: impl IntoIterator<Item = &'a HeldPolicy>) -> Self {
        if asked.into_iter().any(|held| held.document.is_sensitive.get()) {
            (self.example, self.unbarred, self.note, self.is_sensitive) = (None, None, None, true);
            self.actions.clear();
        }
        self
    }

    /// Keeps only the origins that change on the way to `moment`. If none does, takes those of `others` that do.
    pub(super) fn changed_at(mut self, moment: Moment, others: impl IntoIterator<Item = Rc<Origin>>) -> Self {
        let changes = |origin: &Rc<Origin>| changes(origin, moment);
        self.origins.retain(changes);
        if self.origins.is_empty() {
            self.origins.extend(others.into_iter().filter(changes));
        }
        self
    }

    /// For a plan that failed half-way.
    pub fn of_failed_plan() -> Self {
        let subjects = vec!["the plan".to_owned()];
        Self { subjects, ..Self::new(Severity::Unknown, Kind::Unknown, "failed, so it lacks changes") }
    }

    /// How many actions are gained, by service and level.
    pub fn gains(&self) -> BTreeMap<&str, BTreeMap<Level, usize>> {
        let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
        for action in &self.actions {
            *all.entry(action.service()).or_default().entry(action.level).or_default() += 1;
        }
        all
    }

    /// The finding as one sentence, in the tense that suits `moment`: future for a plan, past for drift
    /// ([`Moment::Before`]), and present for an audit ([`Moment::Stored`]).
    pub fn summary(&self, moment: Moment) -> String {
        let subjects = match &self.subjects[..] {
            [first, second] => format!("{first} and {second}"),
            all if all.len() > MOST_NAMED_SUBJECTS => {
                format!("{} and {} more", all[..MOST_NAMED_SUBJECTS].join(", "), all.len() - MOST_NAMED_SUBJECTS)
            }
            all => all.concat(),
        };
        let (first, rest) = subjects.split_at(subjects.ceil_char_boundary(1));
        let tenses = match moment {
            Moment::Stored => &IN_THE_PRESENT[..],
            Moment::Before => &IN_THE_PAST,
            Moment::After => &[],
        };
        let happened =
            tenses.iter().find_map(|(future, past)| Some(format!("{past}{}", self.predicate.strip_prefix(future)?)));
        let action = self
            .example
            .as_ref()
            .filter(|_| self.names_action)
            .map(|request| format!(", such as {}", quoted(&request.action)));
        format!(
            "{}{rest} {}{}.",
            first.to_uppercase(),
            happened.as_ref().unwrap_or(&self.predicate),
            action.unwrap_or_default()
        )
    }
}

/// Whether the origin changes on the way to `moment`. In an audit every origin counts.
pub(super) fn changes(origin: &Origin, moment: Moment) -> bool {
    match moment {
        Moment::Stored => true,
        Moment::Before => origin.has_drifted,
        Moment::After => origin.is_planned,
    }
}

/// Merges the findings that say the same of the same policy, and puts the gravest first.
pub(super) fn grouped(all: Vec<Finding>) -> Vec<Finding> {
    let (mut groups, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for mut finding in all {
        let key = (finding.severity, finding.kind, finding.predicate.clone(), finding.about, finding.is_sensitive);
        let place = *places.entry(key).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => {
                // The first subject must be the one that the example is about.
                if group.example.is_none() && finding.example.is_some() {
                    std::mem::swap(group, &mut finding);
                }
                group.subjects.extend(finding.subjects);
                group.principals.extend(finding.principals);
                group.resources.extend(finding.resources);
                group.origins.extend(finding.origins);
                group.actions.extend(finding.actions);
            }
            None => groups.push(finding),
        }
    }
    sorted(groups)
}

/// Puts the gravest first, and removes the repeats within each finding's lists.
pub(super) fn sorted(mut groups: Vec<Finding>) -> Vec<Finding> {
    for group in &mut groups {
        for list in [&mut group.subjects, &mut group.principals, &mut group.resources] {
            let mut seen = BTreeSet::new();
            list.retain(|name| seen.insert(name.clone()));
        }
        let mut seen = BTreeSet::new();
        group.actions.retain(|action| seen.insert(&action.name));
        let mut seen = BTreeSet::new();
        group.origins.retain(|origin| !origin.address.is_empty() && seen.insert(origin.address.clone()));
    }
    groups.sort_by_key(|finding| (finding.severity, finding.kind));
    groups
}
