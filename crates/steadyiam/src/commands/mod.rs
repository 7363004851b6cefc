//! The subcommands, and the options that they share.

pub(crate) mod diff;
pub(crate) mod install;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use steadyiam_policy::Service;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

fn service_parser() -> impl TypedValueParser<Value = Service> {
    PossibleValuesParser::new(Service::ALL.iter().map(|service| service.name()))
        .try_map(|name| Service::named(&name).ok_or("unknown service"))
}
