//! Reading one `config.toml`, with errors that name the file, the line and the way out.

use serde::de::DeserializeOwned;
use tribunal_core::{Error, Result};

use super::Config;
use crate::keys::{Source, explain};

pub fn parse(source: &Source) -> Result<Config> {
    let config: Config = toml_data(source)?;
    config.check().map_err(|error| Error {
        message: format!("{}: {}", source.name, error.message),
        ..error
    })?;
    Ok(config)
}

pub(crate) fn toml_data<T: DeserializeOwned>(source: &Source) -> Result<T> {
    toml::from_str(source.text).map_err(|error| {
        let line = error.span().map(|span| source.line_at(span.start));
        explain(&source.place(line), None, error.message())
    })
}
