//! Reading the secrets out of a private file such as `.env`, `secrets.yml` or `master.key`.

use tribunal_core::text::sounds_secret;
use tribunal_process::secrets::in_variable;

use crate::pattern;

pub struct FileSecret {
    pub name: String,
    pub value: String,
    /// Both its name and its looks say so. Any other may be an example, or a common word.
    pub is_certain: bool,
}

pub fn secrets_in(file_name: &str, text: &str) -> Vec<FileSecret> {
    let setting = pattern!(
        r#"([A-Za-z_][A-Za-z0-9_.-]*)["']?[ \t]*(?:=>|[=:])[ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:[^\s"'{\[/]|/[^\s/])[^\s"]*))"#
    );
    let mut found = Vec::new();
    let mut add = |name: &str, value: &str, is_named: bool| {
        let (name, is_certain) = (name.replace(['.', '-'], "_"), is_named && is_random(value));
        found.push(FileSecret { name, value: value.to_owned(), is_certain });
    };
    for setting in setting.captures_iter(text) {
        let (name, quoted) =
            (setting[1].replace(['.', '-'], "_"), setting.get(2).or(setting.get(3)));
        let value =
            quoted.map_or_else(|| setting[4].trim_end_matches([',', ';']), |it| it.as_str());
        // In code and data, most things that are called `key` or `token` are words or expressions.
        let is_variable = name == name.to_uppercase();
        let is_password = ["PASS", "SECRET"].iter().any(|it| name.to_uppercase().contains(it));
        let is_expression =
            pattern!(r#"^(?:[\w.]+[(\[](?:['"]|$|.*[)\]]$)|\$\{|\$[A-Z_]+$)"#).is_match(value);
        if (is_expression && !is_random(value))
            || !(is_variable || is_password || value.contains(|c: char| c.is_ascii_digit()))
        {
            continue;
        }
        in_variable(&name, value).into_iter().for_each(|secret| add(&name, secret, true));
        if is_variable && !sounds_secret(&name) {
            random_parts(value).for_each(|part| add(&name, part, false));
        }
    }
    for address in pattern!(r#"\w+://[^\s"']+"#).find_iter(text) {
        in_variable("URL", address.as_str()).into_iter().for_each(|it| add(file_name, it, true));
    }
    for line in text.lines().map(str::trim) {
        if is_random(line) && pattern!(r"^[\w+/.-]+=*$").is_match(line) {
            add(file_name, line, false);
        }
    }
    found
}

fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        part.len() >= 16 && digits >= 3 && part.len() - digits >= 3
    })
}

fn is_random(value: &str) -> bool {
    random_parts(value).next().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_read_from_each_kind_of_file_and_other_values_are_not() {
        const KEY: &str = "dummy0123456789abcdef";
        for text in [
            "export SESSION_SECRET=@ # mine\r\n",
            "API_KEY='@'\nPORT=3000\nMODEL=some-model-2024-10-22",
            "SALT=@",
            "HOOK=https://example.invalid/hooks/@",
            "DATABASE_URL=postgres://app:@@db/app",
            r#"{"port":1,"auth":{"apiKey":"@"},"key":"userName"}"#,
            "db:\n  client-secret: @\n  password: ${FROM_THE_SHELL}",
            "//registry.example.invalid/:_authToken=@",
            "SECRET_KEY = \"@\"\nTOKEN = os.environ['TOKEN']",
            "@\n",
        ] {
            let found = secrets_in("file", &text.replacen('@', KEY, 1));
            let mut values = Vec::from_iter(found.iter().map(|it| it.value.as_str()));
            values.dedup();
            assert_eq!(values, [KEY], "{text}");
        }
    }
}
