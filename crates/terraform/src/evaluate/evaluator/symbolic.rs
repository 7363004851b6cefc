//! Function calls on a symbol that can be answered though its characters are not known, such as `split(":", arn)`.

use super::Evaluator;
use crate::evaluate::data::{Datum, Form, is_symbol};
use crate::evaluate::functions::{Function, INSPECTING_FUNCTIONS, inspect_arn};
use crate::evaluate::outcome::{Gap, Outcome, Stop};
use crate::evaluate::symbols::Emptiness;

/// Functions that cut a name or change its letters, and so bring in no wildcard and make no other ARN of it.
const TRIMMING: [&str; 8] = ["basename", "lower", "upper", "replace", "substr", "trim", "trimprefix", "trimsuffix"];
/// Functions that make a plain name of any text.
const HASHING: [&str; 2] = ["md5", "sha256"];
/// Building an automaton takes about as long as this many steps.
const STEPS_PER_SEARCH: usize = 500;

impl Evaluator<'_> {
    /// Calls a function such as `split` on an ARN's symbol, with the ARN's fields spelled out. `None` for any other
    /// function, or a text without symbols.
    pub(super) fn call_on_arn_fields(&mut self, function: &Function, given: &[Datum]) -> Option<Outcome<Datum>> {
        let (_, at) = INSPECTING_FUNCTIONS.into_iter().find(|(name, _)| *name == function.name)?;
        let subject = given[at].text().ok().filter(|text| text.has_symbols())?;
        let mut work = || {
            self.budget.spend(STEPS_PER_SEARCH)?;
            let spelled = Datum::string(&self.symbols.spelled_out(subject.in_order()?)?)?;
            let mut given = given.to_vec();
            given[at] = spelled.marked_if(given[at].is_sensitive());
            inspect_arn(function, &given)
        };
        Some(work())
    }

    /// Adds to an "unknown" error the reference of the symbol that the call is stuck on.
    pub(super) fn naming_symbol(&self, stop: Stop, given: &[Datum]) -> Stop {
        let texts = given.iter().filter(|one| !one.is_sensitive()).filter_map(|one| one.text().ok());
        let symbol = texts.filter_map(|text| text.with_symbols().chars().find(|c| is_symbol(*c))).next();
        match (stop, symbol) {
            (Stop::Unknown(gap), Some(symbol)) if gap.place.is_none() => {
                Stop::Unknown(Gap::new(&format!("{}: {}", gap.cause, self.symbols.shown(&symbol.to_string()))))
            }
            (stop, _) => stop,
        }
    }

    /// A new symbol for what a function makes of a name that is not known yet, such as an issuer's URL without its
    /// scheme.
    pub(super) fn derived(&mut self, function: &Function, given: &[Datum]) -> Option<Outcome<Datum>> {
        let name = function.name;
        let is_plain =
            |text: &str| text.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || "-_./:".contains(c));
        let (subject, rest) = given.split_first()?;
        let subject = subject.text().ok().filter(|text| text.has_symbols())?;
        let adds_little =
            name != "replace" || rest.get(1)?.text().ok()?.known().is_ok_and(|new| new.len() < 2 && is_plain(new));
        let emptiness = match subject.in_order().ok()? {
            _ if HASHING.contains(&name) => Emptiness::Never,
            text if TRIMMING.contains(&name) && is_plain(text) && adds_little => Emptiness::Possible,
            _ => return None,
        };
        // Try the call on a plain text, to see that the other arguments are valid.
        function.call(&[&[Datum::string("a").ok()?], rest].concat()).ok()?;
        let mut written = vec![self.symbols.as_expression(subject.with_symbols())];
        for one in rest {
            let text = one.text().ok()?;
            written.push(if let Form::Text(_) = one.form {
                self.symbols.as_expression(text.known().ok()?)
            } else {
                text.known().ok()?.to_owned()
            });
        }
        let symbol = self.symbols.symbol(format!("{name}({})", written.join(", ")), "{?}", emptiness);
        Some(
            symbol
                .and_then(|symbol| Datum::string(&symbol.to_string()))
                .map(|one| one.marked_if(given.iter().any(Datum::is_sensitive))),
        )
    }
}
