//! The public interfaces, written out so that a change to one shows in review.
//! `TRIBUNAL_REWRITE=1 cargo test --test behaviour interfaces` writes them anew.

mod formats;
mod references;
mod shapes;

use std::path::Path;

/// `path` starts at the repository's root.
#[track_caller]
fn is_on_record(path: &str, now: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    if std::env::var_os("TRIBUNAL_REWRITE").is_some() {
        std::fs::write(&file, now).unwrap();
    }
    let recorded = std::fs::read_to_string(file).unwrap();
    let only_in = |one: &str, other: &str| {
        let lines = one.lines().filter(|line| !other.lines().any(|it| it == *line));
        lines.take(20).collect::<Vec<_>>().join("\n")
    };
    assert!(
        recorded == now,
        "{path} is out of date. Nothing public may go or change its meaning; if this only adds, set TRIBUNAL_REWRITE=1.\nGone:\n{}\nNew:\n{}",
        only_in(&recorded, now),
        only_in(now, &recorded)
    );
}
