//! A server that we have to start on a port: on QNX, or for the user's own connect commands.

use regex::{NoExpand, Regex};

use crate::host::{Cancel, Host, NotReady, Service, Spawn, Tunnel};
use crate::model::Server;
use crate::source::gdb::error::{Error, Result};
use crate::source::gdb::messages::Setup;

/// The line end makes sure that the number is whole. QNX's server has words of its own.
const READY: &str = r"Listening on (?:port (\d+))?.*\n|cuda-gdbserver (?:started|initialized)";

pub struct Listening {
    /// On this machine's loopback.
    pub port: u16,
    _tunnel: Option<Tunnel>,
    _service: Service,
}

pub async fn start(
    target: &Host,
    spawn: &Spawn,
    setup: &Setup,
    cancel: &Cancel,
    server: &Server,
) -> Result<Listening> {
    let ready = Regex::new(server.ready_pattern.as_deref().unwrap_or(READY));
    let ready = ready.map_err(|error| Error::refused(error).during("target.serverPortRegExp"))?;
    let (target, spawn, server) = (target.clone(), spawn.clone(), server.clone());
    let (cancel, show) = (cancel.clone(), setup.on_output.clone());
    let work = move || {
        // Only on QNX does the program share the server's output.
        let (is_qnx, limit) = (server.qnx, server.startup_limit);
        let on_output = move |bytes: &[u8]| {
            if is_qnx {
                show(bytes);
            }
        };
        let is_ready = |said: &str| ready.is_match(said);
        let started = target.start_service(&spawn, is_qnx, is_ready, limit, &cancel, on_output);
        let (service, said) = started.map_err(|failure| explain(failure, &target, &server))?;
        let announced = ready
            .captures(&said)
            .and_then(|it| it.get(1)?.as_str().parse().ok());
        let port = announced
            .filter(|_| server.port == 0)
            .unwrap_or(server.port);
        let tunnel = (!target.is_local()).then(|| target.tunnel(port));
        let tunnel = tunnel.transpose()?;
        Ok(Listening {
            port: tunnel.as_ref().map_or(port, |tunnel| tunnel.local_port),
            _tunnel: tunnel,
            _service: service,
        })
    };
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(Error::refused)?
}

fn explain(failure: NotReady, target: &Host, server: &Server) -> Error {
    match failure {
        NotReady::Host(error) => error.into(),
        NotReady::TimedOut(said) => too_slow(server, &said),
        NotReady::Ended(said) if said.contains("already in use") => Error::Refused(format!(
            "Port {} of {} is busy. Choose another target.port, or stop what is using it.",
            server.port,
            target.label()
        )),
        NotReady::Ended(said) => Error::Refused(format!(
            "The server ended before it was ready.\n{}",
            said.trim()
        )),
    }
}

pub fn too_slow(server: &Server, said: &str) -> Error {
    let limit = server.startup_limit;
    let advice = "Raise target.serverStartupDelay if it is only slow.";
    let text = format!("The server was not ready within {limit:?}. {advice}\n{said}");
    Error::refused(text.trim_end())
}

/// Points a command that names the server's address at where a server of ours really is.
pub fn redirect(text: &str, server: &Server, actual: &str) -> String {
    let (host, port) = (regex::escape(&server.host), server.port);
    match Regex::new(&format!(r"(?:\b{host}|\B):{port}\b")) {
        Ok(named) if server.autostart.is_some() => named.replace(text, NoExpand(actual)).into(),
        _ => text.to_owned(),
    }
}
