//! What a stop does to a thread that is in a system call of x86-64.

/// These fail with EINTR after any stop, though no handler has run: `sigtimedwait`, `epoll_wait`,
/// `semop`, `io_getevents`, and sockets with a time limit.
pub const BROKEN_WAITS: [u64; 18] = [
    0, 1, 19, 20, 43, 44, 45, 46, 47, 65, 128, 208, 220, 232, 281, 288, 299, 441,
];
pub const EINTR: i64 = -4;
/// The kernel then begins the call again, or still fails it if a handler does run.
pub const ERESTARTNOHAND: i64 = -514;
