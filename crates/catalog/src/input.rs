//! Reading text files, and suggestions for misspelt words.

use std::io::Read;
use std::path::Path;

use tribunal_core::text::{self, Decoded};
use tribunal_core::{Error, MIB, Result};

/// Reads at most 1 MiB of UTF-8, or of UTF-16 with a byte order mark. `name` is for messages.
pub fn read_text(source: impl Read, name: &str) -> Result<String> {
    read_text_up_to(source, MIB, name)
}

pub fn read_text_up_to(source: impl Read, most: usize, name: &str) -> Result<String> {
    Ok(checked_text(&read_bytes_up_to(source, most, name)?, name)?
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

pub fn read_bytes_up_to(source: impl Read, most: usize, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(most as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| unreadable(name, &cause))?;
    if bytes.len() > most {
        return Err(Error::usage(format!("{name} is over the limit of {} MiB", most / MIB))
            .hint("shorten it"));
    }
    Ok(bytes)
}

pub(crate) fn checked_text(bytes: &[u8], name: &str) -> Result<String> {
    let Decoded { text, is_malformed } = text::decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::usage(format!("{name} is not UTF-8 text")).hint("save it as UTF-8"));
    }
    Ok(text)
}

pub fn read_file(path: &Path) -> Result<String> {
    read_file_up_to(path, MIB)
}

pub fn read_file_up_to(path: &Path, most: usize) -> Result<String> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).map_err(|cause| unreadable(&name, &cause))?;
    read_text_up_to(file, most, &name)
}

fn unreadable(name: &str, cause: &std::io::Error) -> Error {
    Error::usage(format!("could not read {name}: {cause}"))
}

/// The nearest valid word, or all of them if none is near.
pub fn suggest(given: &str, valid: &[&str]) -> String {
    match nearest(given, valid) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("use one of: {}", valid.join(", ")),
    }
}

pub(crate) fn nearest<'a>(given: &str, valid: &[&'a str]) -> Option<&'a str> {
    let given = given[..given.floor_char_boundary(200)].to_lowercase();
    let scored =
        valid.iter().map(|word| (strsim::jaro_winkler(&given, &word.to_lowercase()), *word));
    scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(likeness, _)| *likeness > 0.8)
        .map(|(_, word)| word)
}
