//! Targets behind cuda-gdbserver.

use super::control::Control;
use super::error::{Error, Result};
use super::prepare::Prepared;
use crate::model::Server;

/// What a server session holds on to. It is dropped after the debugger has ended.
#[derive(Default)]
pub struct Link {}

impl Link {
    pub async fn begin(&mut self, _: &mut Control, _: &Prepared, _: &Server) -> Result<()> {
        Err(Error::refused("Server targets are not supported yet."))
    }
}
