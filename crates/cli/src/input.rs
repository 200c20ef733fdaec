//! What a command starts from: the current folder, the engine for it, and files or stdin.

use std::path::{Path, PathBuf};

use tribunal_catalog::input::{read_file, read_text};
use tribunal_catalog::places::Places;
use tribunal_core::{Context, Error, Result};
use tribunal_engine::Engine;

pub fn here() -> Result<PathBuf> {
    std::env::current_dir().could_not("find the current folder").map_err(Error::into_usage)
}

pub fn engine() -> Result<Engine> {
    Engine::open(Places::find()?, &here()?)
}

/// A lone `-` is stdin.
pub fn words_or_stdin(words: &[String], what: &str) -> Result<String> {
    if words == ["-"] { read_text(std::io::stdin(), what) } else { Ok(words.join(" ")) }
}

/// `-` is stdin.
pub fn read_input(file: &Path, what: &str) -> Result<String> {
    if file.as_os_str() == "-" { read_text(std::io::stdin(), what) } else { read_file(file) }
}
