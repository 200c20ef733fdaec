//! Keeping the user's keys out of everything that Tribunal stores or shows.

use std::sync::{LazyLock, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tribunal_core::text::sounds_secret;

/// The key to the workers' queue, with which any code could be run on them. No child gets it.
pub const WORKERS_KEY: &str = "TRIBUNAL_TEMPORAL_API_KEY";

/// Each secret value with the text that replaces it, longest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets(Vec<(String, String)>);

/// 128 bits from the system, in hex.
pub fn random_token() -> tribunal_core::Result<String> {
    use std::io::Read;
    let mut bytes = [0; 32];
    let read =
        std::fs::File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut bytes));
    tribunal_core::Context::could_not(read, "make a token")
        .map(|()| tribunal_core::ids::digest(bytes))
}

/// By their digests, so that the time it takes tells nothing of the token.
pub fn is_same_token(own: &str, given: &str) -> bool {
    tribunal_core::ids::digest(own) == tribunal_core::ids::digest(given)
}

static KNOWN: LazyLock<Mutex<&'static Secrets>> = LazyLock::new(|| {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    Mutex::new(Box::leak(Box::new(Secrets::among(std::env::vars_os().filter_map(text)))))
});

/// The secrets in one variable's value.
pub fn in_variable<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut secrets: Vec<&str> = if sounds_secret(name) {
        value.lines().map(str::trim).collect()
    } else {
        password_in_url(value).into_iter().collect()
    };
    secrets.retain(|value| is_distinctive(value));
    secrets
}

impl Secrets {
    /// Those of its environment, and those that it has learnt so far.
    pub fn of_this_process() -> &'static Self {
        *KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds names and values to those of this process.
    pub fn learn<'a>(more: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut all = Self::clone(*known);
        more.into_iter().for_each(|(name, secret)| all.add(name, secret));
        if all.0.len() > known.0.len() {
            *known = Box::leak(Box::new(all));
        }
    }

    fn among(variables: impl Iterator<Item = (String, String)>) -> Self {
        let (mut secrets, mut variables) = (Self::default(), Vec::from_iter(variables));
        variables.sort();
        for (name, value) in &variables {
            in_variable(name, value).into_iter().for_each(|secret| secrets.add(name, secret));
        }
        secrets
    }

    fn add(&mut self, name: &str, secret: &str) {
        let name: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
        for form in [secret.to_owned(), in_json] {
            let order = |(known, _): &(String, String)| {
                form.len().cmp(&known.len()).then_with(|| known.cmp(&form))
            };
            if let Err(at) = self.0.binary_search_by(order) {
                self.0.insert(at, (form, format!("[redacted {name}]")));
            }
        }
    }

    /// Each secret with its name.
    pub fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(secret, marker)| {
            (secret.as_str(), marker.trim_start_matches("[redacted ").trim_end_matches(']'))
        })
    }

    /// What stands in for the secrets.
    pub fn markers(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, marker)| marker.as_str())
    }

    pub fn redact(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_bytes(text.into())).into_owned()
    }

    pub fn redact_bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        self.take_redacted(&mut bytes, true)
    }

    /// For a command that must still work: each secret becomes a reference to its variable.
    pub fn to_references(&self, command: &str) -> String {
        let refer = |command: String, (secret, name): (&str, &str)| match std::env::var(name) {
            Ok(value) if value.contains(secret) => {
                command.replace(value.trim(), &format!("${{{name}}}"))
            }
            _ => command,
        };
        self.named().fold(command.to_owned(), refer)
    }

    /// Redacts every string in a value.
    pub fn redact_json(&self, value: &mut serde_json::Value) {
        change_strings(value, &|text| self.redact(text));
    }

    /// Takes from a stream all but an ending that might be the start of a secret.
    pub(crate) fn take_redacted(&self, pending: &mut Vec<u8>, at_end: bool) -> Vec<u8> {
        let mut safe = std::mem::take(pending);
        for (secret, replacement) in &self.0 {
            safe = replace(safe, secret.as_bytes(), replacement.as_bytes());
        }
        if !at_end {
            let started =
                |secret: &[u8]| (1..secret.len()).rev().find(|&n| safe.ends_with(&secret[..n]));
            let held = self.0.iter().filter_map(|(secret, _)| started(secret.as_bytes())).max();
            *pending = safe.split_off(safe.len() - held.unwrap_or(0));
        }
        safe
    }
}

pub fn change_strings(value: &mut serde_json::Value, change: &dyn Fn(&str) -> String) {
    match value {
        serde_json::Value::String(text) => *text = change(text),
        serde_json::Value::Array(items) => {
            items.iter_mut().for_each(|item| change_strings(item, change))
        }
        serde_json::Value::Object(fields) => {
            fields.values_mut().for_each(|field| change_strings(field, change))
        }
        _ => {}
    }
}

pub fn replace(text: Vec<u8>, secret: &[u8], replacement: &[u8]) -> Vec<u8> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(&text, secret) {
        replaced.extend_from_slice(&text[copied..at]);
        replaced.extend_from_slice(replacement);
        copied = at + secret.len();
    }
    if copied == 0 {
        return text;
    }
    replaced.extend_from_slice(&text[copied..]);
    replaced
}

fn password_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Replacing a plain word, a number or a path would garble text that holds no secret.
fn is_distinctive(value: &str) -> bool {
    let plain = value.bytes().all(|byte| byte.is_ascii_lowercase())
        || value.bytes().all(|byte| byte.is_ascii_digit());
    let is_path = value.starts_with('/') && std::path::Path::new(value).exists();
    value.len() >= if plain { 16 } else { 8 } && !is_path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(variables: &[(&str, &str)]) -> Secrets {
        Secrets::among(variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
    }

    #[test]
    fn a_secret_is_found_wherever_the_stream_is_cut() {
        let secrets = secrets(&[("MY_API_KEY", "sk-12345-sk")]);
        let text = b"a sk-12345-sk b sk-123 sk-12345-sk";
        for size in 1..text.len() {
            let (mut pending, mut out) = (Vec::new(), Vec::new());
            for piece in text.chunks(size) {
                pending.extend_from_slice(piece);
                out.extend(secrets.take_redacted(&mut pending, false));
            }
            out.extend(secrets.take_redacted(&mut pending, true));
            assert_eq!(out, b"a [redacted MY_API_KEY] b sk-123 [redacted MY_API_KEY]");
        }
    }

    #[test]
    fn only_distinctive_values_of_secret_variables_are_replaced() {
        let secrets = secrets(&[
            ("DB_PASSWORD", "postgres"),
            ("GIT_AUTHOR_NAME", "Build Robot"),
            ("NEXTAUTH_URL", "Build Robot"),
            ("DATABASE_URL", "postgres://app:s3cr\"et-pw@db/app"),
        ]);
        assert_eq!(
            secrets.redact(r#"postgres, Build Robot, s3cr"et-pw, "s3cr\"et-pw""#),
            r#"postgres, Build Robot, [redacted DATABASE_URL], "[redacted DATABASE_URL]""#
        );
    }
}
