//! Journals that a release wrote.
