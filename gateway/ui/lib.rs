//! The web application's files, as `build.rs` has made them.

/// What stands for a nonce in [`PAGE`] and [`POLICY`].
pub const NONCE: &str = "VLAKE_NONCE";

/// The one page. In a build without the application, it says what was missing.
pub const PAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// The page's content security policy.
pub const POLICY: &str = include_str!("content-security-policy.txt").trim_ascii();

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// One of the files that the page loads, in gzip.
pub fn file(path: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(own, _)| *own == path).map(|(_, bytes)| *bytes)
}
