//! Reading a file in the native syntax.

use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::structure::{self, Structure};

use super::body::{Argument, Body, Nested, Origin, Written};
use crate::syntax::parse_body;

/// The file's top-level blocks. The error is a line number.
pub(super) fn parse(path: &str, text: &str) -> Result<Vec<Nested>, usize> {
    let parsed = parse_body(text)?;
    Ok(body(parsed.tree, &Origin::of_file(path, &parsed.text)).blocks)
}

fn body(parsed: structure::Body, origin: &Rc<Origin>) -> Body {
    let mut own = Body::default();
    for part in parsed {
        let offset = part.span().map_or(0, |span| span.start);
        match part {
            Structure::Attribute(attribute) => {
                let argument = Argument { written: Written::Native(attribute.value), origin: origin.clone(), offset };
                own.arguments.insert(attribute.key.as_str().to_owned(), argument);
            }
            Structure::Block(block) => own.blocks.push(Nested {
                kind: block.ident.as_str().to_owned(),
                labels: block.labels.iter().map(|label| label.as_str().to_owned()).collect(),
                body: Body { start: Some(origin.place(offset)), ..body(block.body, origin) },
            }),
        }
    }
    own
}
