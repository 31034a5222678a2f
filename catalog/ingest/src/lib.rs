//! What jobs report, in each format and by each way that it comes, and the linking of names to concepts. It knows
//! nothing of the graph or of rights.

mod dead_letters;
mod kafka;
mod location;
mod manifest;
mod matcher;
mod native;
mod openlineage;
mod report;
mod spelling;

pub use dead_letters::{DeadLetter, DeadLetters};
pub use kafka::{Consumer, Kafka, Message};
pub use location::{Address, Location};
pub use manifest::Manifest;
pub use matcher::{Match, Matcher};
pub use report::{Output, Report, RunReport, State, moment};
