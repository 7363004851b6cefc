//! The subcommands, and the options that they share.

pub(crate) mod access;
pub(crate) mod can;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod install;
pub(crate) mod manuals;
pub(crate) mod review;
pub(crate) mod run;
pub(crate) mod trial;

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

#[derive(Default, clap::Args)]
struct Passing {
    /// Pass this resource type or data source to the original provider, though steadyiam implements it. Can be repeated
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    stock: Vec<String>,
}

fn service_parser() -> impl TypedValueParser<Value = Service> {
    PossibleValuesParser::new(Service::ALL.iter().map(|service| service.name()))
        .try_map(|name| Service::named(&name).ok_or("unknown service"))
}
