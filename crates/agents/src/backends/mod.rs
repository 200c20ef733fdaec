//! The registry of backends. Each is a module here that implements [`Driver`].

mod acp;
mod api;
pub mod claude;
mod codex;
pub mod command;
mod cursor;
pub mod host;

use tribunal_core::Result;
use tribunal_core::backend::{Backend, BackendKind, HOST};

use crate::driver::{Capabilities, Driver};
use crate::settings::{BackendSettings, invalid};

pub use api::providers::provider_names;

/// In the order in which their programs are looked for.
const ALL: &[(BackendKind, &dyn Driver)] = &[
    (BackendKind::Claude, &claude::Claude),
    (BackendKind::Codex, &codex::Codex),
    (BackendKind::Cursor, &cursor::Cursor),
    (BackendKind::Acp, &acp::Acp),
    (BackendKind::Api, &api::ModelApi),
    (BackendKind::Command, &command::Command),
    (BackendKind::Host, &host::Host),
];

pub fn driver(kind: BackendKind) -> &'static dyn Driver {
    ALL.iter().find(|(own, _)| *own == kind).expect("every kind is registered").1
}

pub fn capabilities(backend: &Backend) -> Capabilities {
    driver(backend.kind).capabilities()
}

pub fn program_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(|(_, driver)| driver.capabilities().programs).map(|program| program.name)
}

/// The backend of a name, with its table in the configuration. Nothing if there is no such backend.
pub fn configure(name: &str, table: Option<&BackendSettings>) -> Result<Option<Backend>> {
    let named = ALL.iter().find_map(|(kind, driver)| {
        Some((*kind, driver.capabilities().programs.iter().find(|it| it.name == name)?.preset))
    });
    let names_an_api = name == "api" || provider_names().any(|provider| provider == name);
    let settings = match table {
        _ if name == HOST => return Ok(Some(Backend::new(name, BackendKind::Host))),
        Some(settings) => settings,
        None if named.is_some() || names_an_api => &BackendSettings::default(),
        None => return Ok(None),
    };
    let kind = match settings.kind.or(named.map(|(kind, _)| kind)) {
        Some(kind) => kind,
        None if names_an_api || settings.base_url.is_some() => BackendKind::Api,
        None if name == "acp" || settings.preset.is_some() => BackendKind::Acp,
        None => {
            return Err(invalid(name, "has no kind").hint(
                "add kind = \"command\" or \"acp\", or base_url and model for a model's API",
            ));
        }
    };
    let own_keys = driver(kind).capabilities().config_keys;
    if let Some(key) = settings.particular_keys().find(|key| !own_keys.contains(key)) {
        return Err(invalid(name, &format!("has `{key}`, which means nothing to its kind"))
            .hint("remove it, or set `kind`"));
    }
    let mut backend = Backend {
        subscription: settings.subscription,
        model: settings.model.clone(),
        login: settings.login.clone(),
        preset: settings.preset.or(named.and_then(|(own, preset)| preset.filter(|_| own == kind))),
        ..Backend::new(name, kind)
    };
    driver(kind).configure(&mut backend, settings).map(|()| Some(backend))
}
