//! A server that is lost under any one of the debugger's packets.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;
use warpscope::testing::{Motion, Phase, Session, SessionAction};

use super::server::{Running, with_address};
use super::{Far, far};
use crate::support::Headless;

/// Carries the debugger's packets to a server, and hangs up in place of one.
struct Relay {
    port: u16,
    carried: Arc<AtomicUsize>,
}

impl Relay {
    fn to(server: &Running, hangs_up_at: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            carried: Arc::default(),
        };
        let (port, carried) = (server.port, relay.carried.clone());
        std::thread::spawn(move || {
            let (mut debugger, _) = listener.accept().unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let [mut from, mut to] = [&server, &debugger].map(|end| {
                end.set_nodelay(true).unwrap();
                end.try_clone().unwrap()
            });
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            let mut bytes = [0; 1 << 16];
            while let Ok(count @ 1..) = debugger.read(&mut bytes)
                && carried.fetch_add(1, SeqCst) != hangs_up_at
                && server.write_all(&bytes[..count]).is_ok()
            {}
            debugger.shutdown(Shutdown::Both).ok();
            server.shutdown(Shutdown::Both).ok();
        });
        relay
    }
}

/// Waits for a stop and what a window reads there, or for the end.
fn look_around(engine: &mut Headless, turn: usize) {
    // A new expression has no old answer in the cache.
    let watch = format!("*(char **)environ + {turn}");
    engine.read("a stop or the end", |it: &Session| {
        let _ = (it.host_threads(), it.locals(), it.instructions());
        let watched = it.evaluate(&watch);
        let is_read = watched.fresh().is_some() && !it.is_reading();
        (is_read || matches!(it.phase(), Phase::Ended(_))).then_some(())
    });
}

/// Debugs a little, and gives the number of packets that it took.
fn debug(far: &Far, lost_at: usize) -> usize {
    let server = Running::spinning(far);
    let relay = Relay::to(&server, lost_at);
    let keys = with_address(relay.port, json!({}));
    let mut engine = far.start_engine("cuda-gdbserver", keys);
    look_around(&mut engine, 0);
    let typed = |line: &str| SessionAction::Console(line.into());
    let actions = [
        SessionAction::Resume(Motion::Over),
        SessionAction::RunOnce("doubled = 4".into()),
        typed("backtrace full"),
        SessionAction::Resume(Motion::Out),
        SessionAction::Resume(Motion::Continue),
        typed("delete"),
        typed("print twice(2)"),
        typed("next"),
    ];
    for (turn, action) in (1..).zip(actions) {
        engine.send(action);
        look_around(&mut engine, turn);
    }
    let carried = relay.carried.load(SeqCst);
    if carried > lost_at {
        let ending = engine.ending().to_string();
        let causes = ["the server was lost", "Remote connection closed"];
        let is_named = causes.iter().any(|cause| ending.contains(cause));
        assert!(is_named, "lost at packet {lost_at}: {ending}");
    } else {
        assert!(engine.session().is_live());
    }
    carried
}

fn lose_at_every(nth: usize) {
    let far = far!();
    let all = debug(&far, usize::MAX);
    assert!(all > 200, "{all}");
    for packet in (0..all).step_by(nth) {
        debug(&far, packet);
    }
}

#[test]
fn a_lost_server_is_named_whenever_it_goes() {
    lose_at_every(13);
}

#[test]
#[ignore = "takes minutes"]
fn a_lost_server_is_named_at_every_single_packet() {
    lose_at_every(1);
}

#[test]
fn an_end_that_was_asked_for_or_has_a_cause_is_no_loss() {
    let far = far!();
    for (line, ending) in [
        ("kill", "Ended"),
        ("kill inferiors 1", "Ended"),
        ("disconnect", "Ended"),
        ("signal SIGTERM", "Ended by SIGTERM"),
    ] {
        let server = Running::spinning(&far);
        let mut engine = far.start_engine("cuda-gdbserver", with_address(server.port, json!({})));
        engine.stop();
        engine.send(SessionAction::Console(line.into()));
        assert_eq!(engine.ending().to_string(), ending, "{line}");
    }
}
