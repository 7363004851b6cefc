//! The product as users meet it: the command, and the provider in process and under both real CLIs.

/// Declares a test for each CLI, from a function that takes one.
macro_rules! under_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn terraform() {
                super::$name(steadyiam_testkit::Cli::Terraform);
            }

            #[test]
            fn tofu() {
                super::$name(steadyiam_testkit::Cli::Tofu);
            }
        }
    )*};
}

mod access;
mod bulk;
mod catalog;
mod commands;
mod coverage;
mod crashes;
mod credentials;
mod debts;
mod deleting;
mod documents;
mod drift;
mod evaluation;
mod every_type;
mod exclusive;
mod faults;
mod foresight;
mod functions;
mod fuzzed;
mod lifecycle;
mod like_stock;
mod manual;
mod minio;
mod model;
mod one_apply;
mod orders;
mod passed_through;
mod plans;
mod released;
mod removals;
mod resource_policies;
mod resources;
mod review;
mod rewrites;
mod running;
mod serving;
mod sharing;
mod shims;
mod standing_in;
mod steps;
mod structure;
mod support;
mod tags;
mod takeovers;
mod timing;
mod trial;
mod verifying;
