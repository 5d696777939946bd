//! Reads and validates an agent's final text. Nothing is repaired by guessing.

mod json;
mod report;
mod rulings;
pub mod schema;
#[cfg(test)]
mod tests;
mod work;

pub use self::json::{object_start, too_large};
pub use self::report::report;
pub use self::rulings::rulings;
pub use self::schema::fits;
pub use self::work::{advice, work};
