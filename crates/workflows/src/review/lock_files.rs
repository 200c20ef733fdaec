//! A large change to a lock file, as the versions and the hosts that it changes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tribunal_core::patch::hunks;
use tribunal_core::text::excerpt;

/// A version on a line of its own, a package with its version, and a host.
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r#"^\W*version\W+([\w.+-]+)"#,
        r"^\W*?(@?\w[\w./-]*(?:@| v| \()\d+\.\d[\w.+-]*\)?)",
        r"://([\w.-]+)",
    ]
    .map(|pattern| Regex::new(pattern).expect("the tests use every pattern"))
});

pub fn versions(file: &str, patch: &str) -> String {
    let [alone, with_name, host] = &*PATTERNS;
    let (mut lines, mut hosts) = (Vec::new(), BTreeSet::new());
    for hunk in hunks(patch) {
        let mut package = "";
        for (mark, line) in hunk.lines {
            let version = alone.captures(line).map(|it| format!("{package} {}", &it[1]));
            if version.is_none() {
                let name = line.trim().trim_start_matches("name =").trim_start_matches("\"name\":");
                package = name
                    .trim_matches([' ', '"', ':', '{', ','])
                    .trim_start_matches("node_modules/");
            }
            let version = version.or_else(|| Some(with_name.captures(line)?[1].to_owned()));
            lines.extend(version.filter(|_| mark != " ").map(|it| format!("{mark}{it}\n")));
            hosts.extend(host.captures(line).filter(|_| mark == "+").map(|it| it[1].to_owned()));
        }
    }
    lines.dedup();
    let (lines, hosts) = (excerpt(&lines.concat(), 20_000), Vec::from_iter(hosts).join(", "));
    format!(
        "[{file} is a lock file, so only its changed versions are shown]\n{lines}[its new lines name these hosts: {hosts}]\n"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_lock_file_gives_its_versions() {
        for (lines, expected) in [
            (
                " name = \"a\"\n-version = \"1.0.0\"\n+version = \"1.1.0\"\n+checksum = \"12\"",
                "-a 1.0.0\n+a 1.1.0\n",
            ),
            (
                "+ \"node_modules/@s/a\": {\n+  \"version\": \"2.0.0\",\n+  \"resolved\": \"https://r.example/a\"",
                "+@s/a 2.0.0\n[its new lines name these hosts: r.example]",
            ),
            ("+  '@s/a@2.0.1':\n+    resolution: {integrity: sha512-1}", "+@s/a@2.0.1\n"),
            ("+x.org/a v0.3.0 h1:AA=\n+x.org/a v0.3.0/go.mod h1:BB=", "]\n+x.org/a v0.3.0\n["),
            ("-    rake (13.0.1)", "-rake (13.0.1)\n"),
        ] {
            let found = super::versions("a.lock", &format!("@@ -1 +1 @@\n{lines}\n"));
            assert!(found.contains(expected), "{found}");
        }
    }
}
