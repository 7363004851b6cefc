//! Where the wildcards of an ARN's pattern may reach.
//!
//! In a condition they stay inside each of the first five fields. In a Resource they cross colons, as AWS's simulator
//! shows. For most patterns that adds only ARNs which no service makes, such as `stack/a:stack/b`, and a search leaves
//! those out.

use crate::access::glob::Token;

/// A pattern's tokens, each with whether it stands for a variable, whose value can hold anything.
pub(super) type Tokens = Vec<(Token, bool)>;

const COLON: (Token, bool) = (Token::Char(':'), false);
/// The services whose ARNs have further colons in the last field, so that a pattern can skip its first parts.
const NESTING_SERVICES: [&str; 11] = [
    "autoscaling",
    "backup",
    "batch",
    "elasticache",
    "execute-api",
    "lambda",
    "logs",
    "rds",
    "redshift",
    "secretsmanager",
    "states",
];
/// The resource types of those services that only ever stand at the start of the last field.
const OUTERMOST_TYPES: [&str; 14] = [
    "autoScalingGroup:",
    "backup-vault:",
    "cluster:",
    "db:",
    "dbuser:",
    "execution:",
    "function:",
    "job-definition/",
    "job-queue/",
    "layer:",
    "log-group:",
    "secret:",
    "snapshot:",
    "stateMachine:",
];

pub(super) fn colons(tokens: &[(Token, bool)]) -> usize {
    tokens.iter().filter(|token| **token == COLON).count()
}

/// Keeps the wildcards of an ARN's pattern inside each of the first five fields, and fills missing fields with `*`.
pub(super) fn by_fields(mut tokens: Tokens) -> Tokens {
    if colons(&tokens) == 0 {
        return tokens;
    }
    if !tokens.iter().any(|(_, is_variable)| *is_variable) {
        (colons(&tokens)..5).for_each(|_| tokens.extend([COLON, (Token::Many(None), false)]));
    } else if colons(&tokens) < 5 {
        tokens.push((Token::Many(None), true));
    }
    let mut field = 0;
    // After a variable it is not known which field this is. Letting later wildcards cross colons is the wider guess.
    for (token, _) in tokens.iter_mut().take_while(|(_, is_variable)| !is_variable) {
        match token {
            Token::Char(':') => field += 1,
            Token::One(except) | Token::Many(except) if field < 5 => *except = Some(':'),
            _ => {}
        }
    }
    tokens
}

/// Whether a real ARN can match the pattern only because a wildcard crosses a colon.
pub(super) fn can_cross(tokens: &[(Token, bool)]) -> bool {
    let text = String::from_iter(tokens.iter().map(|(token, _)| if let Token::Char(c) = token { *c } else { '*' }));
    let [_, _, service, region, account, rest] = text.splitn(6, ':').collect::<Vec<_>>()[..] else { return true };
    let is_region = (region.is_empty() || region.contains(['*', '-']) || !region.is_ascii())
        && region.matches(|c: char| c.is_ascii_digit()).count() < 4;
    let is_account = account == "aws" || !account.contains(|c: char| c.is_ascii_alphabetic());
    let is_outermost = rest == "*" || OUTERMOST_TYPES.iter().any(|start| rest.starts_with(start));
    let nests = NESTING_SERVICES.contains(&service) || service.contains('*');
    !is_region || !is_account || (nests && !is_outermost)
}
