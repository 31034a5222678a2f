//! How tables may join, by their names, types and tags, and the paths through known joins. Nothing here reads a
//! value: a guess is only worth trying.

mod guesses;
mod names;
mod paths;

pub use guesses::{Guess, Side, Table, Tiers, guesses};
pub use paths::{Edge, shortest};
