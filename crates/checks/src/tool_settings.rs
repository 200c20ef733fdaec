//! The user's settings for git and for package managers, as agents and gates get them.

use std::sync::LazyLock;

use tribunal_process::sandbox::{is_bundlers_login, without_passwords};

use crate::pattern;

/// Mirrors and proxies stay. It reads INI, TOML, YAML, properties and Maven's XML.
pub fn without_credentials(text: &str) -> String {
    let text =
        pattern!(r"(?s)<(password|passphrase|httpHeaders)>.*?</(password|passphrase|httpHeaders)>")
            .replace_all(text, "");
    let names_one = pattern!(
        r#"(?i)(token|pass|pwd|\bpat\b|secret|_auth|authident|key|authorization|extraheader)\w*["']?(\s*[=:>]|[ \t]+["'])"#
    );
    let kept =
        text.split_inclusive('\n').filter(|it| !names_one.is_match(it) && !is_bundlers_login(it));
    without_passwords(&kept.collect::<String>())
}

/// So that the tool takes its usual place, where Tribunal's cache is.
pub fn without_caches(text: &str) -> String {
    let moves_one = pattern!(
        r"(?mi)^[ \t]*(GO(MOD)?CACHE|GOPATH|(cache|global|store)-?(dir|folder)|cache)\b[ \t]*[=: ].*\n?|<localRepository>.*</localRepository>"
    );
    moves_one.replace_all(text, "").into_owned()
}

/// The files of the authorities that it trusts.
pub fn certificates_in(text: &str) -> impl Iterator<Item = &str> {
    let setting = pattern!(
        r#"(?mi)(?:cafile|cafilepath|cainfo|ca_cert|^\s*cert)["']?[ =:]+["']?(/[^"'\r\n]+)"#
    );
    setting.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

/// Those that it refers to, as in `${NPM_TOKEN}`.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\$\{(?:env\.)?(\w+)").captures_iter(text).map(|found| found.extract::<1>().1[0])
}

/// One file, with what the user's includes. It lacks what needs a key or another file of theirs.
pub fn of_git(with_logins: bool) -> String {
    static LISTED: LazyLock<String> = LazyLock::new(|| {
        let mut git = std::process::Command::new("git");
        git.args(["config", "--global", "--includes", "--null", "--list"]).current_dir("/");
        git.output().map(|it| String::from_utf8_lossy(&it.stdout).into()).unwrap_or_default()
    });
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let line = |setting: &str| {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let (section, name) = key.rsplit_once('.')?;
        let section = match section.split_once('.') {
            Some((section, part)) => format!("{section} {}", quoted(part)),
            None => section.to_owned(),
        };
        let needs_more = pattern!(r"^include|gpgsign$|(file|template|templatedir|hookspath)$");
        let is_withheld = !with_logins && key.starts_with("credential.");
        (!needs_more.is_match(key) && !is_withheld)
            .then(|| format!("[{section}] {name} = {}\n", quoted(value)))
    };
    let text: String = LISTED.split('\0').filter_map(line).collect();
    if with_logins { text } else { without_credentials(&text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_keeps_its_addresses_and_loses_its_credentials() {
        for (text, left) in [
            (
                "registry=https://r.test/\r\n//r.test/:_authToken=X\r\n",
                "registry=https://r.test/\r\n",
            ),
            ("npmScopes:\n  a:\n    npmAuthIdent: \"X\"\n", "npmScopes:\n  a:\n"),
            ("index-url = https://me:X@r.test/simple", "index-url = https://r.test/simple"),
            ("<server><id>a</id><password>\nX</password></server>", "<server><id>a</id></server>"),
            ("\"//r.test/:_authToken\" \"X\"\n  password 'X'\ngithub.pat=X\npath=a", "path=a"),
            ("nexusPassword=X\norg.gradle.parallel=true\n", "org.gradle.parallel=true\n"),
            ("BUNDLE_R__TEST: \"X\"\nBUNDLE_BUILD__PG: \"-a\"\n", "BUNDLE_BUILD__PG: \"-a\"\n"),
        ] {
            assert_eq!(without_credentials(text), left);
        }
    }
}
