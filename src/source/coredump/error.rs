//! Why a file cannot be opened as a dump.

use std::io;

const CUT_SHORT: &str =
    "The program may have been killed, or the disk full, while the dump was being written";

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error("it is empty. {CUT_SHORT}")]
    Empty,
    #[error("it starts with zeros where its header should be. {CUT_SHORT}")]
    Zeroed,
    #[error("it is truncated after {0} bytes. {CUT_SHORT}")]
    Truncated(u64),
    #[error("it is not a GPU core dump")]
    NotADump,
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it has {0} sections, which is past the limit")]
    TooManySections(u64),
    #[error("the compressed file is truncated or damaged: {0}")]
    Packing(io::Error),
    #[error("unpacked, it does not fit the temporary folder. Set TMPDIR to a larger one")]
    NoRoom,
    #[error("unpacked, it is past the file size limit of {0} bytes. Raise that with `ulimit -f`")]
    FileSizeLimit(u64),
    #[error("it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Io(#[from] io::Error),
}
