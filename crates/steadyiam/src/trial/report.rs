//! A trial as JSON, text and Markdown.

use anstyle::{AnsiColor, Style};
use serde_json::{Value as Json, json};

use super::accounts::Destination;
use super::compare::Comparison;
use super::difference::{Difference, Kind, Noise};
use super::planning::Figures;
use crate::render::{LONGEST_MARKDOWN, Line, coloured, fenced};

/// The most noisy changes that text and Markdown list. The JSON has them all.
const MOST_NOISE: usize = 20;
const TO_SEE_VALUES: &str = "Values and error texts are left out, since they can be secret. To see them, plan with and without `steadyiam run`.";

pub(crate) struct Report {
    /// The CLI's name, with its version if it gave one.
    pub(super) cli: String,
    pub(super) providers: Vec<String>,
    pub(super) places: Vec<Destination>,
    pub(super) stock: Figures,
    pub(super) ours: Figures,
    pub(super) comparison: Comparison,
    /// Remarks on what was not compared, and on what else bears on the result.
    pub(super) notes: Vec<String>,
}

fn plain(text: String) -> Line {
    (Style::new(), text)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Figures {
    fn json(&self) -> Json {
        let seconds = (self.time.as_secs_f64() * 100.0).round() / 100.0;
        json!({"failed": self.lines.is_none(), "lines": self.lines, "seconds": seconds, "calls": self.calls})
    }

    fn cells(&self) -> [String; 3] {
        [
            self.lines.map_or("failed".to_owned(), |lines| lines.to_string()),
            format!("{:.1}", self.time.as_secs_f64()),
            self.calls.map_or("not known".to_owned(), |calls| calls.to_string()),
        ]
    }
}

impl Difference {
    fn json(&self) -> Json {
        let (reason, explanation) = self.reason.map(|reason| reason.words()).unzip();
        json!({
            "kind": self.kind.name(), "address": self.address, "attribute": self.attribute,
            "stock": self.stock, "steadyiam": self.ours, "reason": reason, "explanation": explanation,
        })
    }

    fn lines(&self) -> Vec<Line> {
        let whole = if self.kind == Kind::Account { "A provider block" } else { "The plan" };
        let attribute = self.attribute.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let heading = format!("! {}{attribute}", self.address.as_deref().unwrap_or(whole));
        let why = self.reason.map_or("No reason is known. Please report it.", |reason| reason.words().1);
        vec![
            (AnsiColor::Yellow.on_default().bold(), heading),
            plain(format!("    stock:      {}", self.stock)),
            plain(format!("    steadyiam:  {}", self.ours)),
            plain(format!("    {why}")),
        ]
    }
}

impl Report {
    pub(crate) fn agrees(&self) -> bool {
        self.comparison.differences.is_empty()
    }

    pub(crate) fn json(&self) -> Json {
        let Comparison { differences, noise, resources } = &self.comparison;
        let place = |place: &Destination| json!({"account": place.account, "region": place.region});
        let one_noise = |one: &Noise| json!({"address": one.address, "cause": one.cause.words().0});
        json!({
            "same": self.agrees(), "version": env!("CARGO_PKG_VERSION"), "cli": self.cli, "providers": self.providers,
            "accounts": Json::from_iter(self.places.iter().map(place)), "resources": resources,
            "stock": self.stock.json(), "steadyiam": self.ours.json(),
            "differences": Json::from_iter(differences.iter().map(Difference::json)),
            "noise": Json::from_iter(noise.iter().map(one_noise)), "notes": self.notes,
        })
    }

    fn verdict(&self) -> String {
        let Comparison { differences, noise, resources } = &self.comparison;
        let resources = counted(*resources, "resource");
        match (differences.len(), noise.len()) {
            (0, 0) => format!("The two plans do the same to {resources}."),
            (0, noise) => format!(
                "The two plans do the same to {resources}, apart from noise in {} of stock's.",
                counted(noise, "change")
            ),
            (differences, _) => format!("The two plans do not do the same: {}.", counted(differences, "difference")),
        }
    }

    fn facts(&self) -> Vec<Line> {
        let versions = format!("steadyiam {}, {}, {}", env!("CARGO_PKG_VERSION"), self.cli, self.providers.join(", "));
        let places = self.places.iter().map(|place| format!("Both reach {place}."));
        [versions].into_iter().chain(places).chain(self.notes.iter().cloned()).map(plain).collect()
    }

    fn table(&self) -> [[String; 4]; 3] {
        let row = |name: &str, [lines, seconds, calls]: [String; 3]| [name.to_owned(), lines, seconds, calls];
        [
            row("", ["Changed lines", "Seconds", "AWS calls"].map(str::to_owned)),
            row("stock", self.stock.cells()),
            row("steadyiam", self.ours.cells()),
        ]
    }

    fn noise(&self) -> Vec<Line> {
        let noise = &self.comparison.noise;
        let named = noise.iter().take(MOST_NOISE).map(|one| format!("= {}: {}", one.address, one.cause.words().1));
        let rest = (noise.len() > MOST_NOISE)
            .then(|| format!("  and {} more, which the JSON format lists", noise.len() - MOST_NOISE));
        named.chain(rest).map(plain).collect()
    }

    pub(crate) fn text(&self) -> String {
        let table = self
            .table()
            .map(|[name, lines, seconds, calls]| plain(format!("{name:9}{lines:>15}{seconds:>9}{calls:>11}")));
        let colour = if self.agrees() { AnsiColor::Green } else { AnsiColor::Red };
        let hint = (!self.agrees()).then(|| plain(TO_SEE_VALUES.to_owned()));
        let ending = [(colour.on_default().bold(), self.verdict())].into_iter().chain(hint).collect();
        let differences = self.comparison.differences.iter().map(Difference::lines);
        let sections = [self.facts(), table.to_vec(), self.noise()].into_iter().chain(differences).chain([ending]);
        Vec::from_iter(sections.filter(|lines| !lines.is_empty()).map(|lines| coloured(lines, ""))).join("\n")
    }

    /// All text from the stack stands inside a fence, so that it cannot act as Markdown.
    pub(crate) fn markdown(&self) -> String {
        let [heading, stock, ours] = self.table().map(|cells| format!("| {} |\n", cells.join(" | ")));
        let mut text = format!(
            "### steadyiam trial\n\n**{}**\n\n{heading}|---|--:|--:|--:|\n{stock}{ours}\n{}\n",
            self.verdict(),
            fenced(self.facts())
        );
        let differences = self
            .comparison
            .differences
            .chunks(10)
            .map(|some| (some.len(), "Differences", fenced(some.iter().flat_map(Difference::lines))));
        let noise = Some(self.noise())
            .filter(|lines| !lines.is_empty())
            .map(|lines| (0, "Noise that steadyiam removes", fenced(lines)));
        let mut left_out = 0;
        for (count, heading, body) in differences.chain(noise) {
            if text.len() + body.len() <= LONGEST_MARKDOWN {
                text += &format!("**{heading}**\n\n{body}\n")
            } else {
                left_out += count
            }
        }
        if left_out > 0 {
            text += &format!(
                "**{left_out} more differences do not fit in a comment.** The text and JSON formats have them all.\n\n"
            );
        }
        if self.agrees() { text } else { format!("{text}_{TO_SEE_VALUES}_\n") }
    }
}
