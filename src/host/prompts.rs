//! Questions that OpenSSH has for the user, on their way to the window.

use std::sync::{Arc, Mutex};

use super::asker::{Answer, Asker, Window};
use super::job::{Wake, lock};
use super::remote::Remote;
use crate::model::SshQuestion;

/// Carries passwords, passphrases and host-key questions to the window. The default asks on the
/// terminal, where there is one.
#[derive(Clone, Default)]
pub struct Prompts {
    pub(super) asker: Asker,
    /// SSH connections stay open as long as the window, so that a restart asks nothing again.
    kept: Arc<Mutex<Vec<Arc<Remote>>>>,
}

impl Prompts {
    /// For a window, which shows [`Self::question`] whenever there is one.
    pub fn new(wake: Wake) -> Self {
        let open = Mutex::default();
        Self {
            asker: Asker(Some(Arc::new(Window { wake, open }))),
            kept: Arc::default(),
        }
    }

    /// The oldest open question.
    pub fn question(&self) -> Option<SshQuestion> {
        let open = lock(&self.asker.0.as_ref()?.open);
        open.first().map(|(question, _)| question.clone())
    }

    /// `None` declines, which gives up the connection.
    pub fn answer(&self, id: u64, text: Option<String>) {
        let Some(window) = &self.asker.0 else { return };
        if let Some(reply) = window.close(id) {
            reply.send(text.map_or(Answer::Declined, Answer::Text)).ok();
        }
    }

    pub(super) fn keep(&self, remote: &Arc<Remote>) {
        let mut kept = lock(&self.kept);
        kept.retain(|other| other.lost().is_none() && !Arc::ptr_eq(other, remote));
        kept.push(remote.clone());
    }
}

impl std::fmt::Debug for Prompts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Prompts")
    }
}
