//! The providers' reference pages, in the registry's layout, from their declarations.

use steadyiam_plugin::{Provider, Signature};
use steadyiam_terraform::{Attribute, Block, Declaration, Type};

use super::NOTE;

/// A block with more attributes than this is only summarised. It is a list of like attributes, such as one endpoint for
/// each service.
const LONGEST_LISTED: usize = 60;

/// Each page's text, by its path in the providers' folder.
pub(super) fn pages(name: &str, provider: &impl Provider) -> Vec<(String, String)> {
    let typed = |folder: &str, kind: &str, declaration: Declaration| {
        let path = format!("{folder}/{}.md", &declaration.name[name.len() + 1..]);
        let body = attributes(&declaration.block) + &not_read_back(&declaration.block) + &importing(&declaration);
        (path, page(&format!("{} ({kind})", declaration.name), &declaration.description, &body), declaration.name)
    };
    let resources = provider.resources().into_iter().map(|one| typed("resources", "Resource", one.declaration()));
    let data = provider.data_sources().into_iter().map(|one| typed("data-sources", "Data Source", one.declaration()));
    let mut all: Vec<_> =
        resources.chain(data).chain(provider.functions().iter().map(|one| function(&one.signature()))).collect();
    all.sort();
    let links = |(folder, heading): (&str, &str)| {
        let within = all.iter().filter(|(path, ..)| path.starts_with(folder));
        format!(
            "\n## {heading}\n\n{}",
            within.map(|(path, _, title)| format!("- [`{title}`]({path})\n")).collect::<String>()
        )
    };
    let contents =
        [("resources", "Resources"), ("data-sources", "Data Sources"), ("functions", "Functions")].map(links).concat();
    let about = format!(
        "The provider `terraform.local/steadyiam/{name}`. Under `steadyiam run`, it serves these types in place of the original."
    );
    let index = page(&format!("{name} Provider"), &about, &(contents + &attributes(&provider.schema())));
    let pages = all.into_iter().map(|(path, text, _)| (path, text)).chain([("index.md".to_owned(), index)]);
    pages.map(|(path, text)| (format!("{name}/{path}"), text)).collect()
}

fn page(title: &str, description: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    format!(
        "---\npage_title: {title:?}\ndescription: {description:?}\n---\n{NOTE}\n\n# {title}\n\n{}\n{body}",
        prose(description)
    )
}

fn prose(text: &str) -> String {
    text.replace('<', "&lt;").replace('*', "\\*")
}

fn function(signature: &Signature) -> (String, String, String) {
    let Signature { name, description, parameters, returns } = signature;
    let argument =
        |(name, kind, about): &(&str, Type, &str)| format!("1. `{name}` ({}) {}\n", type_name(kind), prose(about));
    let listed = Vec::from_iter(parameters.iter().map(|(name, ..)| *name)).join(", ");
    let fields = if let Type::Object(block) = returns { attributes(block) } else { String::new() };
    let arguments: String = parameters.iter().map(argument).collect();
    let body =
        format!("\n## Signature\n\n`{name}({listed}) {}`\n\n## Arguments\n\n{arguments}{fields}", type_name(returns));
    (format!("functions/{name}.md"), page(&format!("{name} (Function)"), description, &body), (*name).to_owned())
}

fn type_name(kind: &Type) -> String {
    match kind {
        Type::String => "string".to_owned(),
        Type::Number => "number".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::List(item) => format!("list of {}", type_name(item)),
        Type::Set(item) => format!("set of {}", type_name(item)),
        Type::Map(item) => format!("map of {}", type_name(item)),
        Type::Object(_) => "object".to_owned(),
        Type::Dynamic => "any".to_owned(),
    }
}

/// Stock's SDK marks two attributes as optional that nobody sets, and we keep its schema.
pub fn is_set_by_users(attribute: &Attribute) -> bool {
    attribute.required || (attribute.optional && !["id", "tags_all"].contains(&attribute.name))
}

fn attributes(block: &Block) -> String {
    let section = |(heading, is_argument): (&str, bool)| {
        let wanted = block.attributes.iter().filter(|one| is_set_by_users(one) == is_argument);
        let items = listed(wanted.collect(), "");
        if items.is_empty() { items } else { format!("\n## {heading} Reference\n\n{items}") }
    };
    [("Argument", true), ("Attribute", false)].map(section).concat()
}

fn listed(mut all: Vec<&Attribute>, indent: &str) -> String {
    if all.len() > LONGEST_LISTED {
        return format!(
            "{indent}- {} attributes, from `{}` to `{}`.\n",
            all.len(),
            all[0].name,
            all[all.len() - 1].name
        );
    }
    all.sort_by_key(|one| (!one.required, one.name));
    all.into_iter().map(|one| item(one, indent)).collect()
}

fn item(attribute: &Attribute, indent: &str) -> String {
    let kind = if attribute.is_block { "block".to_owned() } else { type_name(&attribute.kind) };
    let marks = [
        (attribute.required, ", required"),
        (attribute.write_only, ", write-only"),
        (attribute.sensitive, ", sensitive"),
        (attribute.replaces, ", replaces the resource"),
    ];
    let marks: String = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect();
    let default = attribute.default.as_ref().and_then(|value| value.as_text()).filter(|text| !text.is_empty());
    let notes = (default.map(|text| format!(" Default: `{text}`.")).into_iter())
        .chain(attribute.conflicts_with.iter().map(|other| format!(" Not with `{other}`.")))
        .chain(attribute.deprecated.map(|advice| format!(" Deprecated: {advice}")));
    let inner = if let Type::Object(block) = &attribute.kind { Some(block) } else { attribute.nested() };
    let inner =
        inner.map(|block| listed(block.attributes.iter().collect(), &format!("{indent}  "))).unwrap_or_default();
    format!(
        "{indent}- `{}` ({kind}{marks}) {}{}\n{inner}",
        attribute.name,
        prose(&attribute.description),
        notes.collect::<String>()
    )
}

fn not_read_back(block: &Block) -> String {
    let line = |one: &Attribute| Some(format!("- `{}`: {}\n", one.name, prose(one.why_not_read_back?)));
    let mut lines = Vec::from_iter(block.attributes.iter().filter_map(line));
    lines.sort();
    if lines.is_empty() {
        String::new()
    } else {
        format!("\n## Not Read Back\n\nThese never show drift.\n\n{}", lines.concat())
    }
}

fn importing(declaration: &Declaration) -> String {
    let Some(form) = &declaration.import_id else { return String::new() };
    let by_identity = declaration.identity.as_ref().map(|identity| {
        let scope = identity.scope.map(|scope| format!(", and optionally `{scope}`")).unwrap_or_default();
        format!(" The identity has `{}`{scope}.", identity.attributes.join("` and `"))
    });
    format!("\n## Import\n\nThe id has the form `{form}`.{}\n", by_identity.unwrap_or_default())
}
