//! A real sshd on loopback, with its own keys and configuration.
//!
//! The rig holds the port and starts `sshd -i` for each connection. So it can also delay the
//! traffic, cut it, or let it fall silent.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::support::{fixture, skip, succeed, tool};

/// The name under which the client's configuration knows the server.
pub const HOST: &str = "gpu-box";
pub const PASSWORD: &str = "open sesame";
pub const PASSPHRASE: &str = "correct horse";

pub struct Sshd {
    folder: tempfile::TempDir,
    pub port: u16,
    wire: Arc<Wire>,
}

#[derive(Default)]
struct Wire {
    delay_in_ms: AtomicU64,
    is_silent: AtomicBool,
    is_closed: AtomicBool,
    bytes_up: AtomicU64,
    last_down: Mutex<Option<Instant>>,
    /// Once this many bytes have gone up, the link falls silent. Zero is no limit.
    silent_after: AtomicU64,
    connections: Mutex<Vec<(TcpStream, UnixStream)>>,
}

impl Sshd {
    /// Lets in `key`, `locked-key` and the password. The client knows its host key, and has `key`.
    pub fn start() -> Option<Self> {
        tool("ssh")?;
        let Ok(program) = which::which("sshd").or_else(|_| which::which("/usr/sbin/sshd")) else {
            skip("sshd is not installed");
            return None;
        };
        // Only as root does sshd need this empty folder, which its service would make.
        if rustix::process::geteuid().is_root() {
            std::fs::create_dir_all("/run/sshd").unwrap();
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sshd = Self {
            folder: tempfile::tempdir().unwrap(),
            port: listener.local_addr().unwrap().port(),
            wire: Arc::default(),
        };
        sshd.write_files();
        let (wire, folder) = (sshd.wire.clone(), sshd.path(""));
        std::thread::spawn(move || {
            while let Ok((client, _)) = listener.accept()
                && !wire.is_closed.load(SeqCst)
            {
                serve(&program, &folder, client, &wire);
            }
        });
        Some(sshd)
    }

    fn write_files(&self) {
        for folder in ["home", "tmp"] {
            std::fs::create_dir(self.path(folder)).unwrap();
        }
        let allowed = self.new_key("key", "") + &self.new_key("locked-key", PASSPHRASE);
        self.write("authorized_keys", &allowed);
        self.trust(&self.new_key("host-key", ""));
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o"]);
        succeed(
            compiler
                .arg(self.path("preload.so"))
                .arg(fixture("remote/preload.c"))
                .arg("-ldl"),
        );
        self.configure_server("", "/usr/bin:/bin");
        self.configure_client("IdentityFile {}/key");
    }

    /// Returns the public key.
    pub fn new_key(&self, name: &str, passphrase: &str) -> String {
        let mut keygen = Command::new("ssh-keygen");
        keygen.args(["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f"]);
        succeed(keygen.arg(self.path(name)));
        self.read(&format!("{name}.pub"))
    }

    pub fn trust(&self, public_key: &str) {
        self.write(
            "known_hosts",
            &format!("[127.0.0.1]:{} {public_key}", self.port),
        );
    }

    /// `lines` win over the rig's own. `{}` stands for the rig's folder.
    pub fn configure_server(&self, lines: &str, path: &str) {
        let sftp = match lines.contains("Subsystem") {
            true => "",
            false => "Subsystem sftp internal-sftp",
        };
        let text = format!(
            "{lines}\nHostKey {{}}/host-key\nAuthorizedKeysFile {{}}/authorized_keys\n\
             StrictModes no\nPermitRootLogin yes\nPasswordAuthentication yes\nPermitUserRC no\n\
             KbdInteractiveAuthentication no\n{sftp}\n\
             SetEnv TMPDIR={{}}/tmp PATH={path} LD_PRELOAD={{}}/preload.so\n"
        );
        self.write("sshd_config", &self.fill_in(&text));
    }

    /// `lines` win over the rig's own. `{}` stands for the rig's folder.
    pub fn configure_client(&self, lines: &str) {
        let text = format!(
            "{lines}\nHost *\nHostName 127.0.0.1\nPort {}\nUserKnownHostsFile {{}}/known_hosts\n\
             GlobalKnownHostsFile none\nIdentityAgent none\nIdentityFile {{}}/no-key\n\
             KexAlgorithms curve25519-sha256\n",
            self.port
        );
        self.write("ssh_config", &self.fill_in(&text));
    }

    /// Leaves a program out of the server's `PATH`.
    pub fn uninstall(&self, name: &str) {
        let tools = self.path("bin");
        std::fs::create_dir(&tools).unwrap();
        let entries = ["/usr/bin", "/bin"].map(|folder| std::fs::read_dir(folder).unwrap());
        for entry in entries.into_iter().flatten().flatten() {
            let link = tools.join(entry.file_name());
            if entry.file_name() != name && !link.is_symlink() {
                std::os::unix::fs::symlink(entry.path(), link).unwrap();
            }
        }
        self.configure_server("", "{}/bin");
    }

    fn fill_in(&self, text: &str) -> String {
        text.replace("{}", self.folder.path().to_str().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn logins(&self) -> usize {
        self.read("log").matches("Accepted ").count()
    }

    pub fn bytes_up(&self) -> u64 {
        self.wire.bytes_up.load(SeqCst)
    }

    /// When the client last received anything.
    pub fn last_heard(&self) -> Instant {
        self.wire.last_down.lock().unwrap().unwrap()
    }

    pub fn add_round_trip(&self, time: Duration) {
        let one_way = time.as_millis() as u64 / 2;
        self.wire.delay_in_ms.store(one_way, SeqCst);
    }

    /// Closes every connection, as a router's reset does.
    pub fn cut(&self) {
        for (client, server) in self.wire.connections.lock().unwrap().drain(..) {
            client.shutdown(Shutdown::Both).ok();
            server.shutdown(Shutdown::Both).ok();
        }
    }

    /// While silent, neither end hears anything, not even that the other has gone.
    pub fn set_silent(&self, is_silent: bool) {
        self.wire.silent_after.store(0, SeqCst);
        self.wire.is_silent.store(is_silent, SeqCst);
    }

    pub fn fall_silent_after(&self, bytes: u64) {
        self.wire
            .silent_after
            .store(self.bytes_up() + bytes, SeqCst);
    }

    /// The command lines of all that runs under this sshd, and of its clients.
    pub fn processes(&self) -> Vec<String> {
        let folder = self.folder.path().to_str().unwrap();
        let all = procfs::process::all_processes().unwrap().flatten();
        let lines = all.filter_map(|process| {
            let line = process.cmdline().ok()?.join(" ");
            let variables = process.environ().unwrap_or_default();
            let home = variables.get(std::ffi::OsStr::new("HOME"));
            let is_far = home.is_some_and(|home| Path::new(home).starts_with(folder));
            (is_far || (line.starts_with("ssh ") && line.contains(folder))).then_some(line)
        });
        lines.collect()
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.wire.is_closed.store(true, SeqCst);
        self.set_silent(false);
        self.cut();
        TcpStream::connect(("127.0.0.1", self.port)).ok();
    }
}

fn serve(program: &Path, folder: &Path, client: TcpStream, wire: &Arc<Wire>) {
    client.set_nodelay(true).unwrap();
    let (ours, theirs) = UnixStream::pair().unwrap();
    let mut child = Command::new(program)
        .args(["-i", "-f"])
        .arg(folder.join("sshd_config"))
        .arg("-E")
        .arg(folder.join("log"))
        .env("LD_PRELOAD", folder.join("preload.so"))
        .env("RIG_HOME", folder.join("home"))
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    std::thread::spawn(move || child.wait());
    let ends = || (client.try_clone().unwrap(), ours.try_clone().unwrap());
    let ((from_client, to_server), (to_client, from_server)) = (ends(), ends());
    let (client_end, server_end) = ends();
    let close_server = move || drop(server_end.shutdown(Shutdown::Write));
    let close_client = move || drop(client_end.shutdown(Shutdown::Write));
    carry(from_client, to_server, close_server, wire, true);
    carry(from_server, to_client, close_client, wire, false);
    wire.connections.lock().unwrap().push((client, ours));
}

fn carry(
    mut from: impl Read + Send + 'static,
    mut to: impl Write + Send + 'static,
    close: impl FnOnce() + Send + 'static,
    wire: &Arc<Wire>,
    is_up: bool,
) {
    let (sender, in_flight) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            sender.send((Instant::now(), buffer[..count].to_vec())).ok();
        }
        sender.send((Instant::now(), Vec::new())).ok();
    });
    let wire = wire.clone();
    std::thread::spawn(move || {
        for (sent, bytes) in in_flight {
            let delay = Duration::from_millis(wire.delay_in_ms.load(SeqCst));
            std::thread::sleep(delay.saturating_sub(sent.elapsed()));
            while wire.is_silent.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(20));
            }
            if to.write_all(&bytes).is_err() {
                break;
            }
            if !is_up {
                *wire.last_down.lock().unwrap() = Some(Instant::now());
                continue;
            }
            let count = bytes.len() as u64;
            let total = wire.bytes_up.fetch_add(count, SeqCst);
            if (1..total).contains(&wire.silent_after.load(SeqCst)) {
                wire.is_silent.store(true, SeqCst);
            }
        }
        close();
    });
}
