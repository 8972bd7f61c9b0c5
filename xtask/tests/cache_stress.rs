//! A short run of `cargo xtask cache-stress`.

use std::process::Command;

#[test]
fn the_kernel_cache_survives_contention_and_killed_writers() {
    let mut task = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = task.args(["cache-stress", "--operations", "3000"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
