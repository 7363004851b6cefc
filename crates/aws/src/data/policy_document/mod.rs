//! The data source `aws_iam_policy_document`, whose output is stock's, byte for byte.
//!
//! It departs from stock only where stock loses part of a merged document: see `source`.

mod blocks;
mod document;
pub(crate) mod functions;
mod set_order;
mod source;

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Declaration, Diagnostic, Field, Object, Result, StringSet};

use crate::Client;
use crate::fields::{self, ID};
use blocks::Order;
use document::Document;

const JSON: Field<String> = Field::new("json");
const MINIFIED_JSON: Field<String> = Field::new("minified_json");
const VERSION: Field<String> = Field::new("version");
const SOURCES: Field<Vec<String>> = Field::new("source_policy_documents");
const OVERRIDES: Field<Vec<String>> = Field::new("override_policy_documents");

pub(super) struct PolicyDocument;

#[async_trait]
impl DataSource<Client> for PolicyDocument {
    fn declaration(&self) -> Declaration {
        let removed = |name: &'static str, successor: Field<Vec<String>>| {
            let refuse = move |text: &str| {
                (!text.is_empty()).then(|| format!("is not used. Give the document in {}", successor.name))
            };
            Field::<String>::new(name)
                .optional("Must be empty.")
                .deprecated("It is not used. Remove it.")
                .each_text(refuse)
        };
        let attributes = vec![
            fields::id("A hash of json."),
            JSON.computed("The document, indented."),
            MINIFIED_JSON.computed("The document without white space."),
            VERSION.defaulting("2012-10-17", "The document's Version.").one_of(&["2008-10-17", "2012-10-17"]),
            fields::POLICY_ID.optional("The document's Id."),
            SOURCES
                .optional("Documents whose statements come first. A statement block replaces one of the same Sid.")
                .skips_nulls(),
            OVERRIDES.optional("Documents whose statements come last, and replace any of the same Sid.").skips_nulls(),
            blocks::attribute(),
            removed("source_json", SOURCES),
            removed("override_json", OVERRIDES),
        ];
        Declaration::new(
            "aws_iam_policy_document",
            "Writes a policy document from blocks and other documents.",
            attributes,
        )
    }

    async fn read(&self, _: &Client, config: &Object, warnings: &mut Vec<Diagnostic>) -> Result<Object> {
        let (json, minified) = write(config, Order::Stocks, warnings)?;
        Ok(Object::default()
            .with(ID, crc32fast::hash(json.as_bytes()).to_string())
            .with(JSON, json)
            .with(MINIFIED_JSON, minified))
    }
}

/// Merges the sources, the blocks and the overrides. Gives the text, indented and minified.
fn write(config: &Object, order: Order, warnings: &mut Vec<Diagnostic>) -> Result<(String, String)> {
    let mut merged = Document::default();
    let mut sids = StringSet::new();
    for document in source::read_all(config, SOURCES, warnings)? {
        document.claim_sids(&mut sids, SOURCES.name)?;
        merged.merge(document);
    }
    let own = blocks::read(config, &config.get(VERSION), order)?;
    own.claim_sids(&mut StringSet::new(), "the statement blocks")?;
    merged.merge(own);
    source::read_all(config, OVERRIDES, warnings)?.into_iter().for_each(|document| merged.merge(document));
    Ok(merged.render())
}

/// The `json` and `minified_json` that the data source will give for these arguments, for a plan in which it is deferred.
pub fn policy_document(config: &Object) -> Result<[String; 2]> {
    write(&PolicyDocument.declaration().block.with_defaults(config), Order::Stocks, &mut Vec::new()).map(Into::into)
}
