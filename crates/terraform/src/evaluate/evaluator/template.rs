//! Templates: quoted strings, heredocs and template files.
//!
//! The language strips white space line by line, and only then takes a heredoc's indentation off. The parser does the
//! second first and by another rule, so an indented heredoc's text is read from the source again.

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::template::{Directive, Element, ForTemplateExpr, Strip, Template};

use super::Evaluator;
use super::scope::Scope;
use crate::evaluate::data::{Arrangement, Datum, Text};
use crate::evaluate::functions::joined;
use crate::evaluate::outcome::{Outcome, unknown};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Quoted,
    Lines,
    /// A heredoc that starts with `<<-`.
    Indented,
}

enum Token<'t> {
    Literal(String),
    Value(&'t Expression),
    /// This and the next two have the index of the token that ends their part: an `Else` or an `End`.
    If(&'t Expression, usize),
    Else(usize),
    For(&'t ForTemplateExpr, usize),
    End,
}

struct Scanner<'t> {
    tokens: Vec<Token<'t>>,
    strips_next: bool,
    is_unsure: bool,
    layout: Layout,
    scope: Scope<'t>,
}

impl<'t> Scanner<'t> {
    fn scan(&mut self, template: &'t Template) {
        for element in template {
            match element {
                Element::Literal(text) => {
                    let written = self.scope.source(text.span()).filter(|_| self.layout == Layout::Indented);
                    self.literal(
                        &written.map_or_else(|| text.to_string(), |raw| raw.replace("$${", "${").replace("%%{", "%{")),
                    );
                }
                Element::Interpolation(one) => drop(self.tag(Token::Value(&one.expr), one.strip)),
                Element::Directive(directive) => self.directive(directive),
            }
        }
    }

    fn literal(&mut self, text: &str) {
        for line in text.split_inclusive(|c| c == '\n' && self.layout != Layout::Quoted) {
            let line = if std::mem::take(&mut self.strips_next) { line.trim_start() } else { line };
            self.tokens.push(Token::Literal(line.to_owned()));
        }
    }

    /// Adds the token of an interpolation or a directive, applies its `~` strip markers, and returns its index.
    fn tag(&mut self, token: Token<'t>, strip: Strip) -> usize {
        if let Some(Token::Literal(last)) = self.tokens.last_mut().filter(|_| strip.strip_start()) {
            // The CLIs cut a line into pieces after `$` and `%`, and strip only the last piece.
            self.is_unsure |= last.trim_end().len() < last.len() && last.trim_end().ends_with(['$', '%']);
            last.truncate(last.trim_end().len());
        }
        self.strips_next = strip.strip_end();
        self.tokens.push(token);
        self.tokens.len() - 1
    }

    fn directive(&mut self, directive: &'t Directive) {
        match directive {
            Directive::If(one) => {
                let start = self.tag(Token::End, one.if_expr.strip);
                self.scan(&one.if_expr.template);
                self.tokens[start] = Token::If(&one.if_expr.cond_expr, self.tokens.len());
                if let Some(otherwise) = &one.else_expr {
                    let middle = self.tag(Token::End, otherwise.strip);
                    self.scan(&otherwise.template);
                    self.tokens[middle] = Token::Else(self.tokens.len());
                }
                self.tag(Token::End, one.endif_expr.strip);
            }
            Directive::For(one) => {
                let start = self.tag(Token::End, one.for_expr.strip);
                self.scan(&one.for_expr.template);
                self.tokens[start] = Token::For(&one.for_expr, self.tokens.len());
                self.tag(Token::End, one.endfor_expr.strip);
            }
        }
    }
}

/// Takes the least indentation off each line. Blank lines neither count nor change.
fn unindent(tokens: &mut [Token<'_>]) {
    let (mut lines, mut least, mut is_line_start) = (Vec::new(), usize::MAX, true);
    for token in tokens {
        let was_line_start =
            std::mem::replace(&mut is_line_start, matches!(token, Token::Literal(text) if text.ends_with('\n')));
        match token {
            _ if !was_line_start => {}
            Token::Literal(text) if is_line_start && text.trim().is_empty() => {}
            Token::Literal(text) => {
                least = least.min(text.chars().take_while(|c| c.is_whitespace()).count());
                lines.push(text);
            }
            _ => least = 0,
        }
    }
    lines.into_iter().for_each(|line| *line = line.chars().skip(least).collect());
}

#[derive(Default)]
struct Output {
    parts: Vec<Text>,
    is_sensitive: bool,
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, scope: Scope<'_>, template: &Template, layout: Layout) -> Outcome<Datum> {
        // One interpolation alone gives its value, of any type.
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.expression(scope, &only.expr);
        }
        let mut scanner = Scanner { tokens: Vec::new(), strips_next: false, is_unsure: false, layout, scope };
        scanner.scan(template);
        if scanner.is_unsure {
            return unknown("a strip marker after $ or % is not evaluated");
        }
        self.budget.spend(scanner.tokens.len())?;
        if layout == Layout::Indented {
            unindent(&mut scanner.tokens);
        }
        let mut output = Output::default();
        self.render(scope, &scanner.tokens, 0, &mut output)?;
        Ok(Datum::from(joined(&output.parts, "")?).marked_if(output.is_sensitive))
    }

    /// Renders from the token at `at` to the end of the part that it is in.
    fn render(&mut self, scope: Scope<'_>, tokens: &[Token<'_>], mut at: usize, output: &mut Output) -> Outcome<()> {
        loop {
            let mut value_of = |this: &mut Self, expression| {
                this.expression(scope, expression).inspect(|value| output.is_sensitive |= value.is_marked)
            };
            let text = match tokens.get(at) {
                None | Some(Token::End | Token::Else(_)) => return Ok(()),
                Some(Token::Literal(text)) => Text::plain(text)?,
                Some(Token::Value(expression)) => value_of(self, expression)?.text()?,
                Some(Token::If(condition, end)) => {
                    let otherwise = if let Token::Else(end) = tokens[*end] { Some(end) } else { None };
                    if value_of(self, condition)?.flag()? {
                        self.render(scope, tokens, at + 1, output)?;
                    } else if otherwise.is_some() {
                        self.render(scope, tokens, end + 1, output)?;
                    }
                    at = otherwise.unwrap_or(*end) + 1;
                    continue;
                }
                Some(Token::For(header, end)) => {
                    let collection = value_of(self, &header.collection_expr)?;
                    let entries = self.entries(&collection)?;
                    if entries.arrangement != Arrangement::Exact {
                        return unknown("it needs an order that is known only after apply");
                    }
                    let variables = (&header.key_var, &header.value_var);
                    self.each_entry(scope, variables, entries, |this, scope| {
                        this.render(scope, tokens, at + 1, output)
                    })?;
                    at = end + 1;
                    continue;
                }
            };
            self.budget.spend(1)?;
            self.budget.spend_bytes(text.with_symbols().len())?;
            output.parts.push(text);
            at += 1;
        }
    }
}
