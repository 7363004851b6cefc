//! A configured provider.

use steadyiam_converge::run::Connection;
use steadyiam_terraform::Result;

use crate::server::Server;

pub struct Client {
    /// An error while a setting is unknown. New resources can then be planned, but nothing is read.
    pub(crate) server: Result<Server>,
    pub(crate) connection: Connection,
    /// The server is some other implementation of S3.
    pub(crate) compatible: bool,
    pub(crate) skip_tagging: bool,
}

impl Client {
    pub(crate) fn server(&self) -> Result<&Server> {
        self.server.as_ref().map_err(Clone::clone)
    }
}
