//! Reading files, and rendering templates with variables. A saved plan does not hold such files, and its apply reads
//! them again.

use std::cell::OnceCell;
use std::rc::Rc;

use hcl_edit::expr::Expression;
use hcl_edit::template::Template;

use super::Evaluator;
use super::scope::{Binding, Scope};
use super::template::Layout;
use crate::evaluate::data::{Datum, Text};
use crate::evaluate::outcome::{Gap, Outcome, Stop, unknown};
use crate::evaluate::source::{Origin, unparsed};
use crate::syntax::parse_template;

/// The stack's files, by their paths from the root module's folder.
pub trait Files: Send {
    /// The file's text. `None` unless it is a regular file in UTF-8, of at most [`crate::evaluate::LARGEST_VALUE`]
    /// bytes.
    fn read(&self, path: &str) -> Option<String>;

    /// Whether the file exists. `None` if that cannot be told, or the path is not that of a regular file.
    fn exists(&self, path: &str) -> Option<bool>;
}

pub(super) struct OpenFile {
    origin: Rc<Origin>,
    template: OnceCell<Result<(Template, Rc<Origin>), Gap>>,
}

impl Evaluator<'_> {
    /// Fails if the apply may write the file before it is read. That is so if a changing resource writes a file of that
    /// name, or if the plan does not know the path: authors make a path wait for the resource that writes the file.
    pub(super) fn require_unwritten(&mut self, scope: Scope<'_>, path: &Expression) -> Outcome<()> {
        let Some(of_plan) = self.memory_of_plan.take() else { return Ok(()) };
        let own = std::mem::replace(&mut self.memory, of_plan);
        let path = self.expression(scope, path).and_then(|path| Ok(path.text()?.known()?.to_owned()));
        self.memory_of_plan = Some(std::mem::replace(&mut self.memory, own));
        match path {
            Ok(path) if !self.planned.may_write(&path) => Ok(()),
            Err(spent @ Stop::Spent(_)) => Err(spent),
            _ => unknown("the apply may write the file that it reads"),
        }
    }

    fn open(&mut self, path: &Datum) -> Outcome<Rc<OpenFile>> {
        let text = path.text()?;
        let name = text.known()?;
        let file = self.opened.entry(name.to_owned()).or_insert_with(|| {
            // A place is printed, so it must not show a sensitive path.
            let shown = if path.is_marked { "(sensitive)" } else { name.trim_start_matches("./") };
            Some(Rc::new(OpenFile {
                origin: Origin::of_file(shown, &self.source.files.read(name)?),
                template: OnceCell::new(),
            }))
        });
        let Some(file) = file.clone() else {
            return unknown(
                "the file that it reads is not UTF-8 text of at most 8 MiB in the folder that the plan was made in",
            );
        };
        self.budget.spend_bytes(file.origin.text.len())?;
        Ok(file)
    }

    pub(super) fn file(&mut self, path: &Datum) -> Outcome<Datum> {
        Ok(Text::plain(&self.open(path)?.origin.text)?.into())
    }

    pub(super) fn file_exists(&mut self, path: &Datum) -> Outcome<Datum> {
        let exists = self.source.files.exists(path.text()?.known()?);
        exists.map_or_else(|| unknown("the file that it asks about is not at hand"), |exists| Ok(exists.into()))
    }

    pub(super) fn template_file(&mut self, scope: Scope<'_>, path: &Datum, variables: &Datum) -> Outcome<Datum> {
        let file = self.open(path)?;
        let parsed = file.template.get_or_init(|| {
            let path = file.origin.place(0).file;
            let parsed = parse_template(&file.origin.text).map_err(|line| unparsed(&path, line))?;
            Ok((parsed.tree, Origin::of_file(&path, &parsed.text)))
        });
        let (template, origin) = parsed.as_ref().map_err(|gap| Stop::Unknown(gap.clone()))?;
        self.render_with(scope, template, origin, variables)
    }

    pub(super) fn template_string(&mut self, scope: Scope<'_>, text: &Datum, variables: &Datum) -> Outcome<Datum> {
        let text = text.text()?;
        self.budget.spend(text.known()?.len())?;
        let Ok(parsed) = parse_template(text.known()?) else { return unknown("steadyiam cannot parse the template") };
        self.render_with(scope, &parsed.tree, &Origin::of_file("(a template's text)", &parsed.text), variables)
    }

    fn render_with(
        &mut self,
        scope: Scope<'_>,
        template: &Template,
        origin: &Rc<Origin>,
        variables: &Datum,
    ) -> Outcome<Datum> {
        let variables =
            Vec::from_iter(variables.as_mapping()?.entries.iter().map(|(name, value)| (name.as_str(), value.clone())));
        let bound = Binding { variables: &variables, outer: None };
        let scope = Scope { module: None, instance: None, bound: Some(&bound), origin: Some(origin), ..scope };
        match self.template(scope, template, Layout::Lines) {
            // The CLI also fails for a missing variable in a branch that is not taken.
            Ok(_) if scope.is_trying => unknown("a template with variables is not evaluated inside try or can"),
            other => other,
        }
    }
}
