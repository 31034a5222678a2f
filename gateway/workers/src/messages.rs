//! The desk's messages: JSON, in the metadata of Flight's.

use arrow_flight::FlightData;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::Status;
use url::Url;
use uuid::Uuid;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The action whose body is a worker's id, and which is answered once that worker is no longer needed.
pub const LEAVE: &str = "leave";

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub id: Uuid,
    pub url: Url,
    pub cores: usize,
    pub version: String,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).unwrap_or_default()
}

pub fn wrap(message: &impl Serialize) -> FlightData {
    FlightData::new().with_app_metadata(encode(message))
}

/// The error must not quote a secret.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Status> {
    serde_json::from_slice(bytes)
        .map_err(|_| Status::invalid_argument("a message between gateway and worker cannot be read"))
}
