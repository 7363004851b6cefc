//! The data sources.

mod lookups;
mod policy_document;

use steadyiam_plugin::DataSource;

use crate::Client;
use lookups::Lookup;
pub use policy_document::policy_document;

pub(crate) fn all() -> Vec<Box<dyn DataSource<Client>>> {
    vec![
        Box::new(policy_document::PolicyDocument),
        Box::new(Lookup::User),
        Box::new(Lookup::Group),
        Box::new(Lookup::Policy),
    ]
}
