//! Sets `cfg(shared_data)` where the public test data lies beside the checkout. In CI it is always set, so that
//! the tests that read the data fail without it instead of being skipped.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(shared_data)");
    println!("cargo::rerun-if-env-changed=CI");
    println!("cargo::rerun-if-changed=../../shared/data/chinook");
    if std::path::Path::new("../../shared/data").is_dir() || std::env::var_os("CI").is_some() {
        println!("cargo::rustc-cfg=shared_data");
    }
}
