//! Shows that the simulator can fail: each fault, planted around a seam, is caught by a seed.

mod catch;
mod effects;
mod journal;
