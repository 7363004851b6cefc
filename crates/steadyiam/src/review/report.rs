//! A review as JSON, text and Markdown. A sensitive policy gives its verdict, and nothing of its content.

use anstyle::{AnsiColor, Style};
use serde_json::{Value as Json, json};
use steadyiam_converge::run::LeftoverAction;
use steadyiam_converge::verdict;

use super::Review;
use super::findings::Reported;
use super::findings_report::DRIFT;
use super::gravity::FailOn;
use super::judgement::Exposure;
use super::links::Link;
use super::others::Other;
use super::policies::{Basis, Reviewed};
use crate::render::{Line, change_lines, changes_json, coloured, fenced, fitted, verdict_words, witness_lines};

const SCOPE: &str = "Findings combine all the layers that are in view. The rest takes each policy alone.";
const BY_POLICY: &str = "Policy by policy";

const NO_SOURCE: &str = " The plan's source was not at hand, so what is known only after apply counts as unknown. To have that evaluated, review the saved plan itself, unencrypted.";

impl Reviewed {
    fn json(&self) -> Json {
        let mut json = verdict::json(self.is_spelling(), &self.comparison);
        json["changes"] = self.changes.as_deref().map(changes_json).into();
        for hidden in ["gained", "lost", "undenied", "changes"].into_iter().filter(|_| self.sensitive) {
            json[hidden] = Json::Null;
        }
        if self.sensitive && self.changes.is_some() && self.comparison.reason().is_some() {
            json["reason"] = "(sensitive)".into();
        }
        let exposure =
            self.exposure.map(|exposure| if exposure == Exposure::Public { "public" } else { "cross-account" });
        let obstacle = self.obstacle.as_ref().map(|obstacle| {
            let (file, line) = obstacle.place.clone().unzip();
            json!({"file": file, "line": line, "cause": obstacle.cause})
        });
        let own = json!({
            "address": self.address, "attribute": self.path, "event": self.event, "predicted": self.basis.is_some(), "evaluated": self.changes.is_some(),
            "pending": self.pending, "exposure": exposure, "sensitive": self.sensitive, "reverted": self.reverted,
            "basis": self.basis.map(|basis| if basis == Basis::Source { "source" } else { "references" }),
            "document": self.document.as_ref().filter(|_| !self.sensitive), "deferred_by": self.deferred_by, "obstacle": obstacle,
        });
        Json::Object(
            [own, json]
                .iter()
                .filter_map(Json::as_object)
                .flatten()
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    }

    /// The verdict in words. It quotes nothing from the plan, so it is safe outside a Markdown fence.
    pub(super) fn verdict(&self) -> String {
        let exposure = match self.exposure {
            Some(Exposure::Public) => "NEWLY PUBLIC: ",
            Some(Exposure::CrossAccount) => "NEWLY CROSS-ACCOUNT: ",
            None => "",
        };
        let verdict = if self.changes.is_some() { verdict_words(&self.comparison) } else { "not evaluated".to_owned() };
        format!("{exposure}{verdict}")
    }

    fn headline(&self) -> String {
        let predicted = if self.basis.is_some() { ", predicted" } else { "" };
        let reverted = if self.reverted { ", which the plan changes again" } else { "" };
        format!("{} ({}{predicted}{}{reverted})", self.verdict(), self.event, self.caveat())
    }

    fn caveat(&self) -> &'static str {
        if self.basis == Some(Basis::References) { ", from its references alone" } else { "" }
    }

    fn place(&self) -> Line {
        (Style::new().bold(), format!("{} {}", self.address, self.path))
    }

    fn details(&self) -> Vec<Line> {
        let plain = |text: String| vec![(Style::new(), text)];
        match &self.changes {
            None if !self.pending.is_empty() => {
                let waiting = format!(
                    "It is known only after apply, and waits for {}",
                    Vec::from_iter(self.pending.iter().cloned()).join(", ")
                );
                [waiting].into_iter().chain(self.obstacle.as_ref().map(ToString::to_string)).flat_map(plain).collect()
            }
            Some(_) if self.sensitive => plain("(sensitive value)".to_owned()),
            changes => {
                change_lines(changes.as_deref().unwrap_or_default()).chain(witness_lines(&self.comparison)).collect()
            }
        }
    }
}

impl Link {
    fn line(&self) -> Line {
        let (colour, sign, verb) =
            if self.gains { (AnsiColor::Green, '+', "gains") } else { (AnsiColor::Red, '-', "loses") };
        let how = if self.drifted { ", drifted" } else { "" };
        let made = self.policy.as_ref().filter(|address| !self.grant.contains(*address));
        let made = made.map(|address| format!(", which is {address}")).unwrap_or_default();
        (colour.on_default(), format!("{sign} {} {verb} {}{made} ({}{how})", self.holder, self.grant, self.address))
    }
}

impl Review {
    pub(crate) fn json(&self) -> Json {
        let link = |link: &Link| json!({"address": link.address, "holder": link.holder, "grant": link.grant, "change": if link.gains { "gains" } else { "loses" }, "drifted": link.drifted, "policy": link.policy});
        let others = self.others.iter().map(|other| json!({"address": other.address, "change": other.what}));
        let leftovers = self.leftovers.iter().map(|one| json!({"what": one.entry.to_string(), "change": if one.action == LeftoverAction::Removed { "removed" } else { "left" }}));
        let findings = |all: &[Reported]| Json::from_iter(all.iter().map(|one| one.json.clone()));
        let caveats =
            self.findings.caveats.iter().map(|(what, addresses)| json!({"what": what, "addresses": addresses}));
        json!({"caveats": Json::from_iter(caveats), "findings": findings(&self.findings.planned), "drift": findings(&self.findings.drift), "policies": Json::from_iter(self.policies.iter().map(Reviewed::json)), "grants": Json::from_iter(self.links.iter().map(link)), "others": Json::from_iter(others), "leftovers": Json::from_iter(leftovers), "incomplete": self.incomplete})
    }

    fn shown(&self) -> impl Iterator<Item = &Reviewed> {
        self.policies.iter().filter(|one| !one.is_spelling())
    }

    /// The policies that are predicted not to change. They are listed since the CLI shows them as changed.
    fn predicted_unchanged(&self) -> impl Iterator<Item = &Reviewed> {
        self.policies.iter().filter(|one| one.is_spelling() && one.basis.is_some())
    }

    /// The lists that take one line for each entry, with their headings.
    fn lists(&self) -> [(&'static str, Vec<Line>); 4] {
        let other = |other: &Other| (AnsiColor::Yellow.on_default(), format!("! {} {}", other.address, other.what));
        let unchanged = |one: &Reviewed| {
            (Style::new(), format!("= {} {} is predicted to be unchanged{}", one.address, one.path, one.caveat()))
        };
        [
            ("Attachments and memberships", self.links.iter().map(Link::line).collect()),
            ("Other changes to access", self.others.iter().map(other).collect()),
            (
                "Left by an earlier apply",
                self.leftovers.iter().map(|one| (AnsiColor::Yellow.on_default(), format!("! {one}"))).collect(),
            ),
            ("Predictions", self.predicted_unchanged().map(unchanged).collect()),
        ]
    }

    fn summary(&self) -> String {
        let count = |gravity: FailOn| self.shown().filter(|one| one.verdict_gravity() == Some(gravity)).count();
        let spelling = self.policies.iter().filter(|one| one.is_spelling() && one.basis.is_none()).count();
        let gains = self.links.iter().filter(|link| link.gains).count();
        let parts = [
            (count(FailOn::More), "with more access or a weakened Deny"),
            (count(FailOn::Unknown), "not evaluated or not decided"),
            (count(FailOn::Change), "with the same or less access"),
            (spelling, "with only spelling changed"),
            (self.predicted_unchanged().count(), "predicted to be unchanged"),
        ];
        let parts: Vec<String> =
            parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        let failed = if self.incomplete { "The plan failed, so it lacks changes. " } else { "" };
        let policies = if parts.is_empty() { "none changed".to_owned() } else { parts.join(", ") };
        let lacks_source =
            |one: &Reviewed| one.was_unknown && one.basis != Some(Basis::Source) && one.obstacle.is_none();
        let advice = if self.policies.iter().any(lacks_source) { NO_SOURCE } else { "" };
        format!(
            "{failed}Policies: {policies}. Attachments and memberships: {gains} gained, {} lost.{advice}",
            self.links.len() - gains
        )
    }

    pub(crate) fn text(&self) -> String {
        let section = |one: &Reviewed| {
            let colour = if one.gravity() == Some(FailOn::More) { AnsiColor::Red } else { AnsiColor::Yellow };
            coloured([one.place()], "")
                + &coloured([(colour.on_default(), one.headline())].into_iter().chain(one.details()), "  ")
                + "\n"
        };
        let lists = self.lists().into_iter().filter(|(_, lines)| !lines.is_empty());
        let links: String = lists.map(|(_, lines)| coloured(lines, "") + "\n").collect();
        let heading = |text: &str| coloured([(Style::new().bold(), text.to_owned())], "") + "\n";
        let listed = |all: &[Reported]| String::from_iter(all.iter().map(|one| coloured(one.lines(), "") + "\n"));
        let drift =
            if self.findings.drift.is_empty() { String::new() } else { heading(DRIFT) + &listed(&self.findings.drift) };
        let by_policy = String::from_iter(self.shown().map(section)) + &links;
        let by_policy = if by_policy.is_empty() { by_policy } else { heading(BY_POLICY) + &by_policy };
        let findings = heading(&self.findings.verdict()) + &listed(&self.findings.planned);
        let findings =
            self.findings.caveat_lines().into_iter().fold(findings, |text, line| text + &coloured([line], "") + "\n");
        format!("{findings}{drift}{by_policy}{}\n{SCOPE}\n", self.summary())
    }

    /// All text from the plan stands inside a fence, so that it cannot act as Markdown.
    pub(crate) fn markdown(&self) -> String {
        let section = |one: &Reviewed| {
            format!("**{}**\n\n{}\n", one.headline(), fenced([one.place()].into_iter().chain(one.details())))
        };
        let [links, others, leftovers, predictions] = self.lists().map(|(heading, lines)| {
            Vec::from_iter(
                lines.chunks(50).map(|lines| format!("**{heading}**\n\n{}\n", fenced(lines.iter().cloned()))),
            )
        });
        let (mild, grave): (Vec<_>, Vec<_>) = self.shown().partition(|one| one.gravity() == Some(FailOn::Change));
        let finding = |one: &Reported, suffix: &str| {
            format!(
                "**{}, {}{suffix}**\n\n{}{}\n",
                one.severity.name(),
                one.kind.name(),
                fenced(one.lines()),
                one.diagram
            )
        };
        let planned =
            self.findings.planned.iter().map(|one| finding(one, if one.is_waived() { ", waived" } else { "" }));
        let drift = self.findings.drift.iter().map(|one| finding(one, ", changed outside this plan"));
        // The gravest come first, since the last may not fit.
        let sections = planned
            .chain(self.findings.caveat_lines().into_iter().map(|line| fenced([line]) + "\n"))
            .chain(drift)
            .chain([format!("#### {BY_POLICY}\n\n{}\n\n", self.summary())])
            .chain(grave.into_iter().map(section))
            .chain(links)
            .chain(others)
            .chain(leftovers)
            .chain(mild.into_iter().map(section))
            .chain(predictions);
        let text = fitted(format!("### Access review\n\n**{}**\n\n", self.findings.verdict()), sections);
        format!("{text}_{SCOPE}_\n")
    }
}
