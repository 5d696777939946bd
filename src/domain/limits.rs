//! The sizes past which input is refused. `docs/limits.md` says what happens at each.

pub const MIB: usize = 1 << 20;

/// One version of one file.
pub const FILE_BYTES: usize = 8 * MIB;
/// All the changed and context lines of one change.
pub const DIFF_BYTES: usize = 32 * MIB;
/// The files of one change.
pub const DIFF_FILES: usize = 20_000;
/// A model's answer, or the whole output of a child process.
pub const ANSWER_BYTES: usize = 4 * MIB;
/// The findings in one answer.
pub const ANSWER_FINDINGS: usize = 200;
/// One reply from a forge, and the text of one list of comments.
pub const REPLY_BYTES: usize = 32 * MIB;
/// The entries of one list on a forge, such as a pull request's comments.
pub const LIST_ENTRIES: usize = 10_000;
/// One subject's journal file.
pub const JOURNAL_BYTES: usize = 32 * MIB;

/// How many lines of work `review` keeps answers for in one checkout, and how much for each.
pub const ANSWER_FILES: usize = 32;
pub const ANSWER_FILE_BYTES: usize = 4 * MIB;
