//! From a backend's name to all that is known of it.

use tribunal_agents::{program_names, provider_names};
use tribunal_core::backend::{Backend, Link};
use tribunal_core::{Error, Result};

use super::Config;
use crate::input::suggest;

impl Config {
    /// In the order in which a default is looked for. A bare key comes last: it may be the project's own.
    pub fn backend_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::from_iter(program_names());
        let own = self.backends.keys().map(String::as_str);
        names.extend(own.filter(|name| program_names().all(|program| program != *name)));
        let providers =
            Vec::from_iter(provider_names().filter(|it| !self.backends.contains_key(*it)));
        [names, providers].concat()
    }

    pub fn backend(&self, name: &str) -> Result<Backend> {
        tribunal_agents::configure(name, self.backends.get(name))?.ok_or_else(|| {
            Error::usage(format!("there is no backend `{name}`"))
                .hint(suggest(name, &self.backend_names()))
        })
    }

    /// `BACKEND` or `BACKEND:MODEL`.
    pub(crate) fn link(&self, text: &str) -> Result<Link> {
        let (name, model) = text.split_once(':').unwrap_or((text, ""));
        let model = (!model.is_empty()).then(|| model.to_owned());
        Ok(Link { backend: self.backend(name)?, model })
    }

    pub fn vendor<'a>(&'a self, backend: &'a Backend) -> &'a str {
        let own = self.backends.get(&backend.name).and_then(|settings| settings.vendor.as_deref());
        own.or(tribunal_agents::vendor(backend)).unwrap_or(&backend.name)
    }

    pub fn passed_variables(&self) -> Vec<String> {
        self.sandbox.iter().flat_map(|sandbox| sandbox.variables.clone()).collect()
    }

    /// The variables that the user has named as holding keys.
    pub fn key_variables(&self) -> Vec<String> {
        let names = self.backends.values().filter_map(|settings| settings.api_key_env.clone());
        let logins = self.backends.values().flat_map(|settings| settings.login.clone());
        names.chain(logins).filter(|name| !name.is_empty() && !name.contains('/')).collect()
    }
}
