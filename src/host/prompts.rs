//! Questions that OpenSSH has for the user.

use std::process::ExitCode;

/// Carries passwords, passphrases and host-key questions to the window. The default has nobody
/// to ask.
#[derive(Clone, Debug, Default)]
pub struct Prompts {}

/// `Some` when OpenSSH started this process as its `SSH_ASKPASS`: exit with it.
pub fn askpass() -> Option<ExitCode> {
    None
}
