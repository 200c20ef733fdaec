//! Reading one `config.toml`, with errors that name the file, the line and the way out.

use std::path::Path;

use tribunal_core::{Error, Result};

use crate::config::Config;
use crate::input::suggest;

pub fn parse(path: &Path, text: &str) -> Result<Config> {
    let config: Config = toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .map(|span| text[..text.floor_char_boundary(span.start)].matches('\n').count() + 1);
        let place =
            format!("{}{}", path.display(), line.map_or(String::new(), |line| format!(":{line}")));
        explain(&place, error.message())
    })?;
    config.check().map_err(|error| Error {
        message: format!("{}: {}", path.display(), error.message),
        ..error
    })?;
    Ok(config)
}

/// Serde words these as "unknown field `a`, expected one of `b`, `c`".
fn explain(place: &str, message: &str) -> Error {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let unknown = [("unknown field", "key"), ("unknown variant", "value")];
    match (unknown.iter().find(|(start, _)| message.starts_with(start)), &quoted[..]) {
        (Some((_, what)), [given, valid @ ..]) => {
            Error::usage(format!("{place}: unknown {what} `{given}`")).hint(suggest(given, valid))
        }
        _ => Error::usage(format!("{place}: {}", message.trim())),
    }
}
