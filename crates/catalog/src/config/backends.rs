//! From a backend's name to all that is known of it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::backend::{Api, Backend, BackendKind, HOST, Link, Preset, Prices, WireFormat};
use tribunal_core::text::sounds_secret;
use tribunal_core::{Error, Result};

use super::Config;
use crate::input::suggest;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// Default: by its name, `preset` or `base_url`. The table is for the user's file only.
    pub kind: Option<BackendKind>,
    /// Backends with the same one are no second opinion on each other.
    pub vendor: Option<String>,
    /// The program and its first arguments.
    pub command: Option<Vec<String>>,
    /// Your word that a subscription pays for it.
    pub subscription: bool,
    /// For the roles that name none.
    pub model: Option<String>,
    /// For `acp`: an agent whose flags and folders are known.
    pub preset: Option<Preset>,
    /// For `api`: the server's address.
    pub base_url: Option<String>,
    /// For `api`. Default: `openai`, or the provider's at its own address.
    pub format: Option<WireFormat>,
    /// For `api`: the variable that holds the key.
    pub api_key_env: Option<String>,
    /// For `api`. Default: 128000 with a key, else 32000.
    pub context_tokens: Option<NonZeroU32>,
    /// For `api`: in one model call.
    pub max_output_tokens: Option<NonZeroU32>,
    pub prices: BTreeMap<String, Prices>,
}

struct Program {
    name: &'static str,
    kind: BackendKind,
    preset: Option<Preset>,
    command: &'static str,
    vendor: &'static str,
}

/// In the order in which they are looked for.
const PROGRAMS: [Program; 5] = [
    Program {
        name: "claude",
        kind: BackendKind::Claude,
        preset: None,
        command: "claude",
        vendor: "anthropic",
    },
    Program {
        name: "codex",
        kind: BackendKind::Codex,
        preset: None,
        command: "codex",
        vendor: "openai",
    },
    Program {
        name: "cursor",
        kind: BackendKind::Cursor,
        preset: None,
        command: "cursor-agent",
        vendor: "cursor",
    },
    Program {
        name: "gemini",
        kind: BackendKind::Acp,
        preset: Some(Preset::Gemini),
        command: "gemini",
        vendor: "google",
    },
    Program {
        name: "opencode",
        kind: BackendKind::Acp,
        preset: Some(Preset::Opencode),
        command: "opencode",
        vendor: "opencode",
    },
];

struct Provider {
    name: &'static str,
    base_url: &'static str,
    format: WireFormat,
    model: &'static str,
}

const PROVIDERS: [Provider; 3] = [
    Provider {
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1/",
        format: WireFormat::Anthropic,
        model: "claude-opus-5-6",
    },
    Provider {
        name: "openai",
        base_url: "https://api.openai.com/v1/",
        format: WireFormat::Responses,
        model: "gpt-6.3-astra",
    },
    Provider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1/",
        format: WireFormat::Openai,
        model: "openrouter/auto",
    },
];

/// Unless it is configured, the name of the first provider whose key is set.
const API: &str = "api";

impl Provider {
    fn variable(&self, ending: &str) -> String {
        format!("{}_{ending}", self.name.to_uppercase())
    }

    fn setting(&self, ending: &str) -> Option<String> {
        std::env::var(self.variable(ending)).ok().filter(|value| !value.is_empty())
    }
}

impl Config {
    /// In the order in which a default is looked for. A bare key comes last: it may be the project's own.
    pub fn backend_names(&self) -> Vec<&str> {
        let (programs, providers) = (PROGRAMS.map(|it| it.name), PROVIDERS.map(|it| it.name));
        let own = self.backends.keys().map(String::as_str).filter(|name| !programs.contains(name));
        programs
            .into_iter()
            .chain(own)
            .chain(providers.into_iter().filter(|name| !self.backends.contains_key(*name)))
            .collect()
    }

    pub fn backend(&self, name: &str) -> Result<Backend> {
        if name == HOST {
            return Ok(Backend::new(name, BackendKind::Host));
        }
        let Some(settings) = self.backends.get(name).cloned().or_else(|| {
            (name == API || self.backend_names().contains(&name)).then(Default::default)
        }) else {
            return Err(Error::usage(format!("there is no backend `{name}`"))
                .hint(suggest(name, &self.backend_names())));
        };
        let fault = |what: &str, way_out: &str| {
            Error::usage(format!("[backends.{name}] {what}")).hint(way_out)
        };
        let named = PROGRAMS.iter().find(|program| program.name == name);
        let is_api = name == API
            || settings.base_url.is_some()
            || PROVIDERS.iter().any(|it| it.name == name);
        let kind = settings.kind.or(named.map(|it| it.kind)).or(is_api.then_some(BackendKind::Api));
        let kind =
            kind.or((name == "acp" || settings.preset.is_some()).then_some(BackendKind::Acp));
        let kind = kind.ok_or_else(|| {
            fault(
                "has no kind",
                "add kind = \"command\" or \"acp\", or base_url and model for a model's API",
            )
        })?;
        if let Some(key) = settings.idle_key(kind) {
            return Err(fault(
                &format!("has `{key}`, which means nothing to its kind"),
                "remove it, or set `kind`",
            ));
        }
        let preset =
            settings.preset.or(named.and_then(|it| it.preset)).filter(|_| kind == BackendKind::Acp);
        let mut backend = Backend {
            subscription: settings.subscription,
            model: settings.model.clone(),
            preset,
            ..Backend::new(name, kind)
        };
        if kind == BackendKind::Api {
            let provider = settings.provider(name);
            backend.model = backend.model.or(provider.map(|it| it.model.to_owned()));
            backend.api =
                Some(settings.api(provider).map_err(|(what, way_out)| fault(what, way_out))?);
            return match backend.model {
                Some(_) => Ok(backend),
                None => Err(fault("has no model", "add model = \"NAME\", as its server names it")),
            };
        }
        let usual = PROGRAMS
            .iter()
            .find(|it| (it.kind, it.preset) == (kind, preset))
            .map(|it| vec![it.command.to_owned()]);
        backend.command =
            settings.command.or(usual).filter(|command| !command.is_empty()).ok_or_else(|| {
                fault(
                    "has no command",
                    "add one such as command = [\"python3\", \"/path/to/agent.py\"]",
                )
            })?;
        Ok(backend)
    }

    /// `BACKEND` or `BACKEND:MODEL`.
    pub(crate) fn link(&self, text: &str) -> Result<Link> {
        let (name, model) = text
            .split_once(':')
            .map_or((text, None), |(name, model)| (name, Some(model.to_owned())));
        Ok(Link { backend: self.backend(name)?, model: model.filter(|model| !model.is_empty()) })
    }

    pub fn vendor<'a>(&'a self, backend: &'a Backend) -> &'a str {
        let of_program = PROGRAMS
            .iter()
            .find(|it| (it.kind, it.preset) == (backend.kind, backend.preset))
            .map(|it| it.vendor);
        let key = backend.api.as_ref().and_then(|api| api.key_variable.clone());
        let of_provider =
            PROVIDERS.iter().find(|it| Some(it.variable("API_KEY")) == key).map(|it| it.name);
        let own = self.backends.get(&backend.name).and_then(|settings| settings.vendor.as_deref());
        own.or(of_program).or(of_provider).unwrap_or(&backend.name)
    }

    /// The variables that the user has named as holding keys.
    pub fn key_variables(&self) -> Vec<String> {
        self.backends
            .values()
            .filter_map(|settings| settings.api_key_env.clone())
            .filter(|name| !name.is_empty())
            .collect()
    }
}

impl BackendSettings {
    fn idle_key(&self, kind: BackendKind) -> Option<&'static str> {
        let is_api = kind == BackendKind::Api;
        let keys = [
            ("command", self.command.is_some() && is_api),
            ("preset", self.preset.is_some() && kind != BackendKind::Acp),
            ("base_url", self.base_url.is_some() && !is_api),
            ("format", self.format.is_some() && !is_api),
            ("api_key_env", self.api_key_env.is_some() && !is_api),
            ("context_tokens", self.context_tokens.is_some() && !is_api),
            ("max_output_tokens", self.max_output_tokens.is_some() && !is_api),
            ("prices", !self.prices.is_empty() && !is_api),
        ];
        keys.into_iter().find(|(_, is_idle)| *is_idle).map(|(key, _)| key)
    }

    /// A provider's key goes only to a backend of its name or with its address.
    fn provider(&self, name: &str) -> Option<&'static Provider> {
        let by_address = |it: &&Provider| match (&self.base_url, self.format) {
            (Some(url), _) => url.split('/').take(3).eq(it.base_url.split('/').take(3)),
            (None, Some(format)) => {
                (format == WireFormat::Anthropic) == (it.format == WireFormat::Anthropic)
            }
            (None, None) => it.setting("API_KEY").is_some(),
        };
        let found = PROVIDERS
            .iter()
            .find(|it| it.name == name)
            .or_else(|| PROVIDERS.iter().find(by_address));
        found.or(self.base_url.is_none().then_some(&PROVIDERS[0]))
    }

    fn api(&self, provider: Option<&Provider>) -> Result<Api, (&'static str, &'static str)> {
        let given = self.base_url.clone().or_else(|| provider?.setting("BASE_URL"));
        let url = given
            .as_deref()
            .or(provider.map(|it| it.base_url))
            .unwrap_or_default()
            .trim_end_matches('/');
        let place = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        let place = place.filter(|place| !place.contains(['@', '?', '#', ' '])).ok_or((
            "needs a base_url with no password or query in it",
            "give one such as \"http://localhost:11434/v1\"",
        ))?;
        let usual = provider.map_or(WireFormat::Openai, |it| match it.format {
            // Others that take OpenAI's key seldom speak its newer format.
            WireFormat::Responses if !it.base_url.starts_with(url) => WireFormat::Openai,
            format => format,
        });
        let format = self.format.unwrap_or(usual);
        let lacks_version =
            !place.contains('/') || (format == WireFormat::Anthropic && !place.ends_with("/v1"));
        let key_variable = self
            .api_key_env
            .clone()
            .or(provider.map(|it| it.variable("API_KEY")))
            .filter(|name| !name.is_empty());
        let is_name = |name: &String| {
            sounds_secret(name)
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !key_variable.iter().all(is_name) {
            return Err((
                "needs in api_key_env the name of a variable, not a key",
                "choose a name that ends in KEY or TOKEN, so that its value is kept out of logs",
            ));
        } else if !self.prices.values().all(Prices::are_amounts) {
            return Err((
                "has a price that is no amount",
                "give dollars for a million tokens, from 0",
            ));
        }
        Ok(Api {
            format,
            base_url: format!("{url}/{}", if lacks_version { "v1/" } else { "" }),
            context_tokens: self
                .context_tokens
                .map_or(if key_variable.is_some() { 128_000 } else { 32_000 }, NonZeroU32::get),
            max_output_tokens: self.max_output_tokens.map(NonZeroU32::get),
            prices: self.prices.clone(),
            key_variable,
        })
    }
}
