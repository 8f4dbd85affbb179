//! The MI thread: it owns cuda-gdb and every one of its quirks.
