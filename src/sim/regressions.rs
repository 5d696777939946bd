//! Stories that once broke an invariant.
