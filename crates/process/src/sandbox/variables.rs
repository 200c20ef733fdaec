//! Which variables hold credentials.

use std::collections::BTreeMap;

use tribunal_core::text::sounds_secret;

/// For an agent's program that can use any vendor's model.
pub const MODEL_KEYS: &str = "AI_GATEWAY_API_KEY ANTHROPIC_* AWS_BEARER_TOKEN_BEDROCK AZURE_API_KEY \
    AZURE_OPENAI_* CEREBRAS_* CLAUDE_* CODEX_* COHERE_* CURSOR_* DASHSCOPE_* DEEPINFRA_* DEEPSEEK_* \
    FIREWORKS_* GEMINI_* GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_* GROQ_* MISTRAL_* MOONSHOT_* OLLAMA_* \
    OPENAI_* OPENCODE_* OPENROUTER_* PERPLEXITY_* TOGETHER_* XAI_* ZHIPU_*";

/// Parts of names that give a login away, or lead to a program that has one.
const OTHER_SIGNS: &str = "API_KEYS ASKPASS BW_SESSION CONNECTION_STRING GPG_AGENT OP_SESSION PASSPHRASE \
    SECRETS SENTRY_DSN SSHPASS SSH_AUTH_SOCK VSCODE_GIT_IPC WEBHOOK _HEADERS _JWT _PWD";

/// Those of this process, each with what a child may see of it.
pub(super) fn credentials(keys: &[String]) -> BTreeMap<String, Option<String>> {
    let judge = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let (name, value) = (name.into_string().ok()?, value.to_string_lossy());
        let has_sign = OTHER_SIGNS.split_whitespace().any(|sign| name.contains(sign));
        let has_password =
            value.to_lowercase().contains("password=") && !value.contains("localhost");
        if sounds_secret(&name)
            || has_sign
            || has_password
            || is_bundlers_login(&name)
            || keys.contains(&name)
        {
            return Some((name, None));
        }
        // The address stays, or an installer would turn to the public registry. A proxy is the network.
        let left = without_passwords(&value);
        (left != value && !name.to_lowercase().ends_with("_proxy")).then_some((name, Some(left)))
    };
    std::env::vars_os().filter_map(judge).collect()
}

/// Bundler names each after its host.
pub fn is_bundlers_login(name: &str) -> bool {
    let part = name.strip_prefix("BUNDLE_").and_then(|rest| rest.split_once("__"));
    part.is_some_and(|(first, _)| !["BUILD", "GEM", "LOCAL", "MIRROR"].contains(&first))
}

/// Without the logins in its URLs. Those of services on this machine stay, since tests use them.
pub fn without_passwords(text: &str) -> String {
    let mut parts = text.split("://");
    let mut left = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|it: char| it.is_whitespace() || "/\"'<,".contains(it));
        let login = part[..end.unwrap_or(part.len())].rsplit_once('@').filter(|(login, host)| {
            let is_here = ["localhost", "127.0.0.1", "[::1]"]
                .contains(&host.rsplit_once(':').map_or(*host, |it| it.0));
            let is_web = left.ends_with("http") || left.ends_with("https");
            is_web || (login.contains(':') && !is_here)
        });
        left += "://";
        left += &part[login.map_or(0, |(login, _)| login.len() + 1)..];
    }
    left
}

/// The words of a text that could be a variable's name.
pub fn named_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_login_unless_it_is_a_local_services() {
        for (text, left) in [
            ("https://me:pw@a.test/x https://tok@b.test", "https://a.test/x https://b.test"),
            ("postgres://app:p@ss@db.test:5432/app", "postgres://db.test:5432/app"),
            ("postgres://app:pw@localhost.db.test/app", "postgres://localhost.db.test/app"),
        ] {
            assert_eq!(without_passwords(text), left);
        }
        for kept in
            ["postgres://app:pw@localhost:5432/app", "ssh://git@a.test/x", "http://a.test/@b"]
        {
            assert_eq!(without_passwords(kept), kept);
        }
    }
}
