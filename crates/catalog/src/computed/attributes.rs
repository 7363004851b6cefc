//! Which ARNs and ids follow from a resource's arguments, and which other attributes are names that a symbol can stand
//! for.
//!
//! The forms are model-labelled, from AWS's reference of ARNs and stock's manual. A product test holds most against
//! moto.

use std::collections::BTreeMap;

use steadyiam_terraform::evaluate::{Datum, Emptiness, Instance, Outcome, Stop, Text, unknown};

use super::sites::{OTHER_ACCOUNT, Site, Sites};
use crate::partition_of;
use crate::type_names::{CALLER_IDENTITY, REGION, has_own_arn, provider_of};

const UNKNOWN: &str = "{?}";

/// Each type, with the form of its ARN after the partition and the form of its id. Attributes stand in braces, as do
/// `{account}` and `{region}`. `{?}` is a part that the service chooses.
const FORMS: [(&str, &str, &str); 28] = [
    ("aws_cloudfront_distribution", "cloudfront::{account}:distribution/{id}", UNKNOWN),
    ("aws_cloudtrail", "cloudtrail:{region}:{account}:trail/{name}", UNKNOWN),
    ("aws_cloudwatch_event_bus", "events:{region}:{account}:event-bus/{name}", "{name}"),
    ("aws_cloudwatch_event_rule", "events:{region}:{account}:rule/{?}", UNKNOWN),
    ("aws_cloudwatch_log_group", "logs:{region}:{account}:log-group:{name}", "{name}"),
    ("aws_dynamodb_table", "dynamodb:{region}:{account}:table/{name}", "{name}"),
    ("aws_ecr_repository", "ecr:{region}:{account}:repository/{name}", "{name}"),
    ("aws_ecs_cluster", "ecs:{region}:{account}:cluster/{name}", "{arn}"),
    ("aws_eks_cluster", "eks:{region}:{account}:cluster/{name}", "{name}"),
    ("aws_iam_group", "iam::{account}:group{path}{name}", "{name}"),
    ("aws_iam_instance_profile", "iam::{account}:instance-profile{path}{name}", "{name}"),
    ("aws_iam_openid_connect_provider", "iam::{account}:oidc-provider/{url}", "{arn}"),
    ("aws_iam_policy", "iam::{account}:policy{path}{name}", "{arn}"),
    ("aws_iam_role", "iam::{account}:role{path}{name}", "{name}"),
    ("aws_iam_saml_provider", "iam::{account}:saml-provider/{name}", "{arn}"),
    ("aws_iam_service_linked_role", "iam::{account}:role/aws-service-role/{?}", "{arn}"),
    ("aws_iam_user", "iam::{account}:user{path}{name}", "{name}"),
    ("aws_kinesis_firehose_delivery_stream", "firehose:{region}:{account}:deliverystream/{name}", "{arn}"),
    ("aws_kinesis_stream", "kinesis:{region}:{account}:stream/{name}", "{arn}"),
    ("aws_kms_alias", "kms:{region}:{account}:{name}", "{name}"),
    ("aws_kms_key", "kms:{region}:{account}:key/{key_id}", "{key_id}"),
    ("aws_lambda_function", "lambda:{region}:{account}:function:{function_name}", "{function_name}"),
    ("aws_s3_bucket", "s3:::{bucket}", "{bucket}"),
    ("aws_secretsmanager_secret", "secretsmanager:{region}:{account}:secret:{name}-{?}", "{arn}"),
    ("aws_sfn_state_machine", "states:{region}:{account}:stateMachine:{name}", "{arn}"),
    ("aws_sns_topic", "sns:{region}:{account}:{name}", "{arn}"),
    ("aws_sqs_queue", "sqs:{region}:{account}:{name}", "{url}"),
    ("minio_s3_bucket", "s3:::{bucket}", "{bucket}"),
];

/// The data sources that look an object up by name in the provider's own account, so that its ARN follows from the
/// arguments. A bucket may be in any account, but its ARN has none.
const LOOKED_UP_BY_NAME: [&str; 7] = [
    "aws_cloudwatch_log_group",
    "aws_iam_group",
    "aws_iam_role",
    "aws_iam_user",
    "aws_s3_bucket",
    "aws_sns_topic",
    "aws_sqs_queue",
];

/// Attributes of both providers that always have a value, and no wildcard in it.
const NAMES: [&str; 8] = ["arn", "bucket", "iam_arn", "id", "key_id", "name", "unique_id", "url"];
/// Endings of attributes that have no wildcard either, but can be empty.
const NAME_ENDINGS: [&str; 3] = ["_arn", "_id", "_name"];

fn forms_of(type_name: &str) -> Option<(&'static str, &'static str)> {
    FORMS.iter().find(|(name, ..)| *name == type_name).map(|(_, arn, id)| (*arn, *id))
}

pub(super) fn is_name(type_name: &str, argument: &str) -> bool {
    ["name", "bucket", "function_name"].contains(&argument) && forms_of(type_name).is_some()
}

pub(super) fn computed(instance: &mut Instance<'_, '_>, attribute: &str, sites: &Sites<'_>) -> Outcome<Option<Datum>> {
    let type_name = instance.type_name;
    let forms = forms_of(type_name).filter(|_| !instance.is_data || LOOKED_UP_BY_NAME.contains(&type_name));
    let form = match (type_name, attribute, forms) {
        ("minio_s3_bucket", "arn", Some((arn, _))) => format!("arn:aws:{arn}"),
        (_, "arn", Some((arn, _))) => format!("arn:{{partition}}:{arn}"),
        (_, "id", Some((_, id))) if !instance.is_data => id.to_owned(),
        (_, "name" | "bucket", Some(_)) if !instance.is_data => format!("{{{attribute}_prefix?}}{UNKNOWN}"),
        (CALLER_IDENTITY, "account_id" | "id", _) => "{account}".to_owned(),
        ("aws_partition", "partition" | "id", _) => "{partition}".to_owned(),
        ("aws_partition", "dns_suffix", _) => "{dns_suffix}".to_owned(),
        (REGION, "name" | "region" | "id", _) if names_no_region(instance)? => "{region}".to_owned(),
        ("aws_service_principal", "name", _) => "{service_name}.{principal_suffix}".to_owned(),
        ("aws_eks_cluster", "identity", _) => return issuer(instance).map(Some),
        _ => return identifier(instance, attribute, sites),
    };
    filled(instance, attribute, &form, sites, Emptiness::Never).map(Some)
}

fn names_no_region(instance: &mut Instance<'_, '_>) -> Outcome<bool> {
    Ok(instance.given("name")?.is_null()? && instance.given("endpoint")?.is_null()?)
}

fn issuer(instance: &mut Instance<'_, '_>) -> Outcome<Datum> {
    let block =
        |name: &str, value: Datum| Datum::tuple(vec![Datum::object(BTreeMap::from([(name.to_owned(), value)]))?]);
    block("oidc", block("issuer", instance.symbol("identity[0].oidc[0].issuer", "https://{?}", Emptiness::Never)?)?)
}

/// A symbol for an attribute that is a name or an id, and so has no wildcard. `None` for any other attribute.
fn identifier(instance: &mut Instance<'_, '_>, attribute: &str, sites: &Sites<'_>) -> Outcome<Option<Datum>> {
    let is_known_provider = provider_of(instance.type_name).is_some() || instance.type_name.starts_with("awscc_");
    let emptiness = match (instance.type_name, attribute) {
        ("random_id", "hex" | "dec" | "b64_url" | "id")
        | ("random_pet", "id")
        | ("random_uuid" | "random_integer", "id" | "result") => {
            let is_plain = |text: &str| !text.contains(['*', '?', '"', '\\', ' ']);
            for affix in ["prefix", "separator"].map(|name| instance.given(name)) {
                if !affix.clone()?.is_null()? && !is_plain(affix?.text()?.with_symbols()) {
                    return Ok(None);
                }
            }
            Emptiness::Never
        }
        // With `special`, the result can contain `*` and `?`.
        ("random_string" | "random_password", "id" | "result") if !instance.attribute("special")?.flag()? => {
            Emptiness::Never
        }
        ("random_string" | "random_password", _) => return Ok(None),
        _ if is_known_provider && NAMES.contains(&attribute) => Emptiness::Never,
        _ if is_known_provider && NAME_ENDINGS.iter().any(|ending| attribute.ends_with(ending)) => Emptiness::Possible,
        _ => return Ok(None),
    };
    // Only these attributes are sure to be the resource's own ARN. Any other can name another account's object.
    let is_own = !instance.is_data
        && has_own_arn(instance.type_name)
        && ["arn", "execution_arn", "qualified_arn", "stream_arn"].contains(&attribute);
    let form = match attribute {
        "iam_arn" => "arn:{partition}:iam::cloudfront:user/{?}".to_owned(),
        _ if attribute.ends_with("arn") => {
            format!("arn:{{partition}}:{{?}}:{{?}}:{}:{{?}}", if is_own { "{account}" } else { OTHER_ACCOUNT })
        }
        _ if attribute.ends_with("account_id") || attribute.ends_with("owner_id") => {
            return instance.symbol(attribute, OTHER_ACCOUNT, emptiness).map(Some);
        }
        _ => UNKNOWN.to_owned(),
    };
    filled(instance, attribute, &form, sites, emptiness).map(Some)
}

/// The value of `form` if all its parts are known, and otherwise a symbol of that shape.
fn filled(
    instance: &mut Instance<'_, '_>,
    attribute: &str,
    form: &str,
    sites: &Sites<'_>,
    emptiness: Emptiness,
) -> Outcome<Datum> {
    let (mut exact, mut shape, mut is_sensitive) = (Some(String::new()), String::new(), false);
    let mut outline =
        (attribute == "arn" && !instance.is_data && forms_of(instance.type_name).is_some()).then(String::new);
    for (at, piece) in form.split(['{', '}']).enumerate() {
        let part = if at % 2 == 0 { Part::Known(piece.to_owned(), false) } else { part(instance, piece, sites)? };
        match part {
            Part::Known(text, is_secret) => {
                exact.iter_mut().for_each(|exact| *exact += &text);
                shape += if is_secret { UNKNOWN } else { &text };
                is_sensitive |= is_secret;
                outline = outline.filter(|_| !is_secret).map(|outline| outline + &text);
            }
            Part::StandIn(stand_in) => {
                exact = None;
                shape += &stand_in;
                // A path can contain colons, so an unknown one hides where the ARN's fields end. No other part can.
                outline = outline.filter(|_| piece != "path").map(|outline| outline + UNKNOWN);
            }
        }
    }
    match exact {
        Some(text) => Ok(Datum::from(Text::plain(&text)?).marked_if(is_sensitive)),
        None if outline.is_some() => instance.arn(attribute, &shape, outline),
        None => instance.symbol(attribute, &shape, emptiness),
    }
}

enum Part {
    /// The text, and whether it is sensitive.
    Known(String, bool),
    /// A stand-in with the form of the unknown text.
    StandIn(String),
}

fn part(instance: &mut Instance<'_, '_>, name: &str, sites: &Sites<'_>) -> Outcome<Part> {
    let or_stand_in = |known: Option<&str>, stand_in: &str| {
        known.map_or(Part::StandIn(stand_in.to_owned()), |text| Part::Known(text.to_owned(), false))
    };
    let value = match name {
        "?" => return Ok(or_stand_in(None, UNKNOWN)),
        "account" => {
            return site_of(instance, sites).map(|site| or_stand_in(site.account, &site.account_or_stand_in()));
        }
        "region" => return Ok(or_stand_in(region_of(instance, sites)?.as_deref(), UNKNOWN)),
        "partition" | "dns_suffix" | "principal_suffix" => {
            let partition = region_of(instance, sites)?.map(|region| partition_of(&region));
            let id = partition.map(|partition| partition.id).or(site_of(instance, sites)?.partition);
            let standard = (id == Some("aws")).then_some("amazonaws.com");
            return Ok(match name {
                "partition" => or_stand_in(id, "aws"),
                "dns_suffix" => {
                    or_stand_in(partition.map(|partition| partition.dns_suffix).or(standard), "amazonaws.com")
                }
                _ => or_stand_in(standard, "amazonaws.com"),
            });
        }
        _ => match name.strip_suffix('?') {
            Some(optional) => instance.given(optional),
            None => instance.attribute(name),
        },
    };
    let value = unless_stopped(value.and_then(|value| Ok((value.text()?, value.is_sensitive()))))?;
    Ok(match value {
        // A function's name can be given as its ARN.
        Some((text, _)) if name == "function_name" && text.with_symbols().contains(':') => or_stand_in(None, UNKNOWN),
        Some((text, is_sensitive)) if text.known().is_ok() => Part::Known(text.with_symbols().to_owned(), is_sensitive),
        Some((text, false)) => Part::StandIn(text.with_symbols().to_owned()),
        _ => or_stand_in(
            None,
            if name == "path" {
                "/"
            } else if name.ends_with('?') {
                ""
            } else {
                UNKNOWN
            },
        ),
    })
}

/// Turns a failed evaluation into `None`. A spent budget stays an error.
fn unless_stopped<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(spent @ Stop::Spent(_)) => Err(spent),
        other => Ok(other.ok()),
    }
}

fn site_of<'a>(instance: &mut Instance<'_, '_>, sites: &'a Sites<'_>) -> Outcome<Site<'a>> {
    let site = sites.of(instance.address);
    let is_single = site.provider.is_some_and(|provider| instance.has_single_provider(provider));
    // Without a refresh, the state can show an old account after the provider's `assume_role` has moved to another.
    let assumed =
        site.provider.map(|provider| unless_stopped(assumed_account(instance, provider))).transpose()?.flatten();
    let has_moved = assumed.zip(site.account).is_some_and(|(assumed, stored)| assumed != stored);
    Ok(if is_single && !has_moved { site } else { site.without_evidence() })
}

fn assumed_account(instance: &mut Instance<'_, '_>, provider: &str) -> Outcome<String> {
    let roles = instance.provider_argument(provider, "assume_role")?;
    let last = roles.items().ok().and_then(<[_]>::last).unwrap_or(&roles);
    let account = last.member("role_arn")?.text()?.known()?.split(':').nth(4).map(str::to_owned);
    account.map_or_else(|| unknown("no role is assumed"), Ok)
}

/// The resource's own region, or else its provider's.
fn region_of(instance: &mut Instance<'_, '_>, sites: &Sites<'_>) -> Outcome<Option<String>> {
    let site = site_of(instance, sites)?;
    let mut region = || {
        let mut given = instance.given("region")?;
        if let Some(provider) = site.provider.filter(|_| given.is_null().is_ok_and(|is_null| is_null)) {
            given = instance.provider_argument(provider, "region")?;
        }
        if given.is_null()? {
            return Ok(site.region.map(str::to_owned));
        }
        Ok(Some(given.text()?.known()?.to_owned()).filter(|region| !region.is_empty() && !given.is_sensitive()))
    };
    Ok(unless_stopped(region())?.flatten())
}
