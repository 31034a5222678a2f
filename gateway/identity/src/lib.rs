//! Who is calling. Each way of signing in gives a name; what that name may do is not known here.

mod kerberos;
mod keys;
mod login;
mod oidc;
mod provider;
mod tokens;

pub use kerberos::{Kerberos, Ticket};
pub use login::{Grant, OidcClient};
pub use oidc::{Granted, Oidc, OidcSettings, Verified};
pub use tokens::{digest, is_well_formed, new_token};

/// Its text never quotes a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The credential is no good.
    #[error("{0}")]
    Refused(String),
    /// It could not be checked, or the gateway's own settings are wrong.
    #[error("{0}")]
    Unavailable(String),
}
