//! Reading text as people save it, and answering their slips.

use std::io::Read;
use std::path::Path;

use tribunal_core::{Error, MIB, Result};

/// Reads at most 1 MiB of UTF-8, or of UTF-16 with a byte order mark. `name` is for messages.
pub fn read_text(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take(MIB as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| unreadable(name, &cause))?;
    if bytes.len() > MIB {
        return Err(Error::usage(format!("{name} is over the limit of 1 MiB")).hint("shorten it"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(Error::usage(format!("{name} is not UTF-8 text")).hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    read_text(std::fs::File::open(path).map_err(|cause| unreadable(&name, &cause))?, &name)
}

fn unreadable(name: &str, cause: &std::io::Error) -> Error {
    Error::usage(format!("could not read {name}: {cause}"))
}

/// The nearest valid word, or all of them if none is near.
pub fn suggest(given: &str, valid: &[&str]) -> String {
    let scored = valid.iter().map(|word| (strsim::jaro_winkler(&given.to_lowercase(), word), word));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, word)) if likeness > 0.8 => format!("did you mean `{word}`?"),
        _ => format!("use one of: {}", valid.join(", ")),
    }
}
