//! Candidate values for tests on numbers, times and addresses: each bound, and a value in every gap between two.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Demand;
use crate::access::model::{Matcher, UNIT};

/// The values worth trying for these demands, the plainest first.
pub(super) fn candidates(demands: &[Demand<'_>]) -> Vec<String> {
    let (mut bounds, mut addresses) = (Vec::new(), Vec::new());
    for (matcher, _) in demands {
        match matcher {
            Matcher::Numbers(ranges) | Matcher::Times(ranges) => {
                bounds.extend(ranges.iter().flat_map(|(least, most)| [*least, *most]))
            }
            Matcher::Networks(all) => {
                addresses.extend(all.iter().flat_map(|net| {
                    [(net.network(), 1), (net.network(), 0), (net.broadcast(), 1), (net.network(), -1)]
                }))
            }
            _ => {}
        }
    }
    bounds.retain(|bound| *bound != i128::MIN && *bound != i128::MAX);
    let whole = bounds.iter().flat_map(|bound| [0, 1, -1].map(|step| (bound.div_euclid(UNIT) + step) * UNIT));
    let finer = [UNIT / 10, UNIT / 1000]
        .into_iter()
        .flat_map(|step| bounds.iter().map(move |bound| (bound.div_euclid(step) + 1) * step));
    let points = whole.chain(finer).chain(bounds.iter().flat_map(|bound| [*bound, bound + 1, bound - 1])).chain([0]);
    match demands[0].0 {
        Matcher::Numbers(_) => points.map(decimal).collect(),
        Matcher::Times(_) => points
            .map(|point| {
                jiff::Timestamp::from_nanosecond(point).map_or_else(|_| decimal(point), |time| time.to_string())
            })
            .collect(),
        _ => ["203.0.113.7".to_owned()]
            .into_iter()
            .chain(addresses.into_iter().filter_map(moved))
            .chain(["2001:db8::7".to_owned()])
            .collect(),
    }
}

fn decimal(value: i128) -> String {
    let text = format!("{}{}.{:09}", if value < 0 { "-" } else { "" }, (value / UNIT).abs(), (value % UNIT).abs());
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn moved((address, step): (IpAddr, i8)) -> Option<String> {
    Some(match address {
        IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits().checked_add_signed(step.into())?).to_string(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits().checked_add_signed(step.into())?).to_string(),
    })
}
