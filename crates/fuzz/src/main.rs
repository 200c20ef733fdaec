//! libFuzzer's way in. `TRIBUNAL_FUZZ` names the target.

#![no_main]

use std::sync::LazyLock;

use tribunal_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("TRIBUNAL_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("TRIBUNAL_FUZZ names no target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN(&String::from_utf8_lossy(input)));
