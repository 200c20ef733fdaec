//! The providers that are known by name, and from a table of the configuration to an address and a key.

use std::num::NonZeroU32;

use tribunal_core::Result;
use tribunal_core::backend::{Api, Backend, Prices, WireFormat};
use tribunal_core::text::sounds_secret;

use crate::settings::{BackendSettings, invalid};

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

impl Provider {
    fn variable(&self, ending: &str) -> String {
        format!("{}_{ending}", self.name.to_uppercase())
    }

    fn setting(&self, ending: &str) -> Option<String> {
        std::env::var(self.variable(ending)).ok().filter(|value| !value.is_empty())
    }
}

pub fn provider_names() -> impl Iterator<Item = &'static str> {
    PROVIDERS.iter().map(|provider| provider.name)
}

pub fn owner_of_key(variable: &str) -> Option<&'static str> {
    PROVIDERS.iter().find(|it| it.variable("API_KEY") == variable).map(|it| it.name)
}

pub fn configure(backend: &mut Backend, settings: &BackendSettings) -> Result<()> {
    let provider = provider(settings, &backend.name);
    backend.api = Some(api(&backend.name, settings, provider)?);
    if backend.model.is_none() {
        let hint = "add model = \"NAME\", as its server names it";
        let provider = provider.ok_or_else(|| invalid(&backend.name, "has no model").hint(hint))?;
        backend.model = Some(provider.model.to_owned());
    }
    Ok(())
}

/// A provider's key goes only to a backend of its name or with its address. With neither,
/// it is the first provider whose key is set.
fn provider(settings: &BackendSettings, name: &str) -> Option<&'static Provider> {
    let by_address = |it: &&Provider| match (&settings.base_url, settings.format) {
        (Some(url), _) => url.split('/').take(3).eq(it.base_url.split('/').take(3)),
        (None, Some(format)) => {
            (format == WireFormat::Anthropic) == (it.format == WireFormat::Anthropic)
        }
        (None, None) => it.setting("API_KEY").is_some(),
    };
    let found =
        PROVIDERS.iter().find(|it| it.name == name).or_else(|| PROVIDERS.iter().find(by_address));
    found.or(settings.base_url.is_none().then_some(&PROVIDERS[0]))
}

fn api(name: &str, settings: &BackendSettings, provider: Option<&Provider>) -> Result<Api> {
    let given = settings.base_url.clone().or_else(|| provider?.setting("BASE_URL"));
    let url = given.as_deref().or(provider.map(|it| it.base_url)).unwrap_or_default();
    let url = url.trim_end_matches('/');
    let place = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    let place = place.filter(|place| !place.contains(['@', '?', '#', ' '])).ok_or_else(|| {
        invalid(name, "needs a base_url with no password or query in it")
            .hint("give one such as \"http://localhost:11434/v1\"")
    })?;
    let usual = provider.map_or(WireFormat::Openai, |it| match it.format {
        // Others that take OpenAI's key seldom speak its newer format.
        WireFormat::Responses if !it.base_url.starts_with(url) => WireFormat::Openai,
        format => format,
    });
    let format = settings.format.unwrap_or(usual);
    let lacks_version =
        !place.contains('/') || (format == WireFormat::Anthropic && !place.ends_with("/v1"));
    let key_variable = settings.api_key_env.clone().or(provider.map(|it| it.variable("API_KEY")));
    let key_variable = key_variable.filter(|name| !name.is_empty());
    let is_name = |name: &String| {
        sounds_secret(name) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    if !key_variable.iter().all(is_name) {
        return Err(invalid(name, "needs in api_key_env the name of a variable, not a key").hint(
            "choose a name that ends in KEY or TOKEN, so that its value is kept out of logs",
        ));
    } else if !settings.prices.values().all(Prices::are_amounts) {
        return Err(invalid(name, "has a price that is no amount")
            .hint("give dollars for a million tokens, from 0"));
    }
    Ok(Api {
        format,
        base_url: format!("{url}/{}", if lacks_version { "v1/" } else { "" }),
        provider: provider.map(|it| it.name.to_owned()),
        context_tokens: settings.context_tokens.map(NonZeroU32::get),
        max_output_tokens: settings.max_output_tokens.map(NonZeroU32::get),
        prices: settings.prices.clone(),
        key_variable,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Requests depend on these two and never on the address, so a server on loopback sees the real ones.
    #[test]
    fn a_providers_real_address_gives_its_dialect_and_its_default_model_is_in_the_table() {
        for Provider { name, base_url, format, model } in PROVIDERS {
            let settings =
                BackendSettings { base_url: Some(base_url.into()), ..Default::default() };
            let api = api("mine", &settings, provider(&settings, "mine")).unwrap();
            assert_eq!((api.provider.as_deref(), api.format), (Some(name), format));
            assert_eq!(api.base_url, base_url);
            let listed = crate::models::find(Some(name), model).and_then(|it| it.usual_context());
            assert!(listed.is_some() || name == "openrouter", "{model}");
        }
    }
}
