//! Finding in a failed command's output what it was refused, and the setting that would allow it.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::{Access, Confinement, Sandboxed, named_in, users_home};

const DENIED: &[&str] = &["denied", "not permitted", "read-only", "eacces", "eperm", "erofs"];
/// With mounts of its own, a child does not find what is closed.
const MISSING: &[&str] = &[
    "no such",
    "not found",
    "notfound",
    "not exist",
    "enoent",
    "cannot",
    "can't",
    "could not",
    "unable",
];
const MOST: usize = 5;

impl Confinement {
    /// One sentence for each.
    pub fn refusals(&self, output: &str) -> Vec<String> {
        let allow =
            |line: &str| format!("To allow it, put `{line}` under [sandbox] in your own config");
        let mut found = BTreeSet::new();
        // A database does not say where it looked for its password.
        let wants_password = output.to_lowercase().contains("password");
        let is_missed = |name: &&str| {
            (wants_password && name.contains("PASSWORD")) || named_in(output).any(|it| it == *name)
        };
        for name in self.withheld().filter(is_missed) {
            let way_out = allow(&format!("variables = [\"{name}\"]"));
            found.insert(format!("the sandbox withheld the credential in {name}. {way_out}"));
        }
        for (sandbox, line) in
            self.sandbox.iter().flat_map(|it| output.lines().map(move |l| (it, l)))
        {
            let words = line.to_lowercase();
            let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
            if sandbox.rules.only_loopback && says(&["network is unreachable", "name resolution"]) {
                found
                    .insert(format!("the sandbox has no network. {}", allow("network = \"open\"")));
            }
            if !says(DENIED) && !says(MISSING) {
                continue;
            }
            for word in line.split(|it: char| it.is_whitespace() || "'\"`‘’:,;()[]<>=".contains(it))
            {
                let Some((path, key)) = sandbox.refused(word, says(DENIED)) else { continue };
                let path = match path.strip_prefix(users_home()) {
                    Ok(inner) => format!("~/{}", inner.display()),
                    Err(_) => path.display().to_string(),
                };
                let way_out = allow(&format!("{key} = [{path:?}]"));
                found.insert(format!("the sandbox refused {path}. {way_out}"));
            }
        }
        found.into_iter().take(MOST).collect()
    }
}

impl Sandboxed {
    /// The user's path that a word stands for, and the key that opens it.
    fn refused(&self, word: &str, was_denied: bool) -> Option<(PathBuf, &'static str)> {
        let seen = match word.trim_end_matches('.') {
            word if word.starts_with("~/") => self.home.dir().join(&word[2..]),
            word if word.starts_with('/') => PathBuf::from_iter(Path::new(word)),
            _ => return None,
        };
        let path = match seen.strip_prefix(self.home.dir()) {
            Ok(inner) if !seen.exists() => users_home().join(inner),
            _ => seen.clone(),
        };
        let nearest = path.ancestors().find(|it| it.exists())?;
        let (real, exists) = (nearest.canonicalize().ok()?, nearest == path);
        let is_socket = real.metadata().is_ok_and(|it| it.file_type().is_socket());
        let user_can_write = || rustix::fs::access(&real, rustix::fs::Access::WRITE_OK).is_ok();
        let key = match self.rules.access(&real) {
            Access::Write => return None,
            _ if real.parent().is_none() || real.starts_with("/proc") => return None,
            _ if is_socket => "writable",
            Access::Closed if exists && !self.rules.holds_protected(&real) => "readable",
            _ if was_denied && user_can_write() => "writable",
            _ => return None,
        };
        // The advice is never to open the whole home folder.
        let below = path.ancestors().take_while(|it| *it != nearest).last();
        let named = if self.rules.holds_protected(&real) { below? } else { nearest };
        Some((named.to_owned(), key))
    }
}
