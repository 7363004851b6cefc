//! The canonical spelling of a single value, such as an action in lower case or an account as its root ARN.
//!
//! The AWS rules come from AWS's guide and users' reports. The MinIO rules were measured on a real server.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::Rules;
use crate::arn::is_account_id;
use crate::operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Effect,
    Action,
    Resource,
    AwsPrincipal,
    Number,
    Address,
    Date,
    Presence,
}

impl Kind {
    pub(super) fn under_operator(name: &str) -> Self {
        match operator::base(name) {
            Some(base) if base.starts_with("Numeric") => Self::Number,
            Some(base) if base.starts_with("Date") => Self::Date,
            Some("IpAddress" | "NotIpAddress") => Self::Address,
            Some("Null") => Self::Presence,
            _ => Self::Plain,
        }
    }
}

impl Rules<'_> {
    pub(crate) fn value(&self, kind: Kind, text: &str) -> String {
        let rewritten = match (self.service.is_minio(), kind) {
            (false, Kind::Action) => Some(text.to_ascii_lowercase()),
            (false, Kind::Effect) => {
                ["Allow", "Deny"].into_iter().find(|effect| effect.eq_ignore_ascii_case(text)).map(str::to_owned)
            }
            (false, Kind::Number | Kind::Date) => decimal(text),
            (false, Kind::AwsPrincipal) => self.account_root(text).or_else(|| cloudfront_identity(text)),
            (false, Kind::Resource) => self.within_api(text),
            // Releases from 2025-04 on print "*" as "**". This is from reading, and was not measured.
            (true, Kind::Resource) if text == "**" => Some("*".to_owned()),
            (true, Kind::Number) => text.parse::<i64>().ok().map(|number| number.to_string()),
            (true, Kind::Address) => network(text),
            (true, Kind::Date) => whole_seconds(text),
            (true, Kind::Presence) if ["1", "t", "T", "TRUE", "True"].contains(&text) => Some("true".to_owned()),
            (true, Kind::Presence) if ["0", "f", "F", "FALSE", "False"].contains(&text) => Some("false".to_owned()),
            _ => None,
        };
        rewritten.unwrap_or_else(|| text.to_owned())
    }

    /// API Gateway puts the API's own ARN in place of `execute-api:`.
    fn within_api(&self, text: &str) -> Option<String> {
        Some(format!("{}/{}", self.api?, text.strip_prefix("execute-api:/")?))
    }

    fn account_root(&self, text: &str) -> Option<String> {
        is_account_id(text).then(|| format!("arn:{}:iam::{text}:root", self.partition))
    }
}

/// A number without its exponent and without zeros at the end of its fraction: `1.50e2` is `150`. No digit is rounded.
fn decimal(text: &str) -> Option<String> {
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) || (whole.len() > 1 && whole.starts_with('0')) {
        return None;
    }
    let exponent = isize::from(exponent.parse::<i8>().ok()?);
    let zeros = "0".repeat(exponent.unsigned_abs());
    let digits = format!("{zeros}{whole}{fraction}{zeros}");
    let (whole, fraction) = digits.split_at((zeros.len() + whole.len()).checked_add_signed(exponent)?);
    let number = format!("{sign}{:0>1}.{}", whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    Some(number.trim_end_matches('.').to_owned())
}

fn cloudfront_identity(text: &str) -> Option<String> {
    const SPACED: &str = "CloudFront Origin Access Identity ";
    let (owner, name) = text.split_once(":iam::cloudfront:user/")?;
    let (words, id) = name.split_at_checked(SPACED.len())?;
    (words.replace('_', " ") == SPACED).then(|| format!("{owner}:iam::cloudfront:user/{SPACED}{id}"))
}

/// An address or a network as MinIO prints it. A bare IPv6 address is left alone: MinIO appends /32 to it, which is a
/// far larger network and so a change of meaning.
fn network(text: &str) -> Option<String> {
    if let Ok(host) = text.parse::<Ipv4Addr>() {
        return Some(format!("{host}/32"));
    }
    let network = text.parse::<IpNet>().ok()?.trunc();
    Some(match network.addr().to_canonical() {
        IpAddr::V4(mapped) if network.addr().is_ipv6() => format!("{mapped}/{}", network.prefix_len().checked_sub(96)?),
        _ => network.to_string(),
    })
}

/// MinIO drops the fraction of a second and writes UTC as `Z`. It keeps any other offset.
fn whole_seconds(text: &str) -> Option<String> {
    text.parse::<jiff::Timestamp>().ok()?;
    let (seconds, rest) = text.split_at_checked("2000-01-01T00:00:00".len())?;
    let offset =
        rest.strip_prefix('.').map_or(rest, |fraction| fraction.trim_start_matches(|c: char| c.is_ascii_digit()));
    Some(format!("{seconds}{}", if matches!(offset, "+00:00" | "-00:00") { "Z" } else { offset }))
}
