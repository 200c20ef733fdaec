//! The version of a tool that a project asks for, from a version manager that already has it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use semver::{Version, VersionReq};

use crate::ecosystems::facts;
use crate::environment::{Environment, Place};
use crate::{home, pattern, read_text};

pub(crate) struct Tool {
    pub program: &'static str,
    /// In the files and folders of mise and asdf.
    pub names: &'static [&'static str],
    /// Those that hold nothing but the version.
    pub version_files: &'static [&'static str],
    /// A manifest, and the range of versions in its text.
    pub range: (&'static str, fn(&str) -> Option<String>),
    pub managers: &'static [Manager],
}

/// One that keeps each version in a folder whose name holds its number.
pub(crate) struct Manager {
    /// Its own folder below the home folder.
    pub usual: &'static str,
    /// From there to the programs, with `*` for the version.
    pub programs: &'static str,
}

const MISE_FILES: &[&str] = &["mise.toml", ".mise.toml", ".config/mise.toml"];

struct Wanted {
    range: String,
    file: &'static str,
}

/// Puts the wanted version of each tool first on the PATH, unless it is there already.
pub(crate) fn select(place: &Place, environment: &mut Environment) {
    if MISE_FILES.iter().any(|file| place.nearest(file).is_some()) {
        // Mise's shims refuse to start in a folder whose settings the user has not seen.
        environment.put_first("MISE_TRUSTED_CONFIG_PATHS", place.checkout.to_owned());
    }
    for tool in facts().filter_map(|facts| facts.tool.as_ref()) {
        if let Some(programs) = tool.wanted(place).and_then(|wanted| tool.managed(&wanted)) {
            environment.put_first("PATH", programs);
        }
    }
}

/// A sentence for each wanted version that this machine does not have.
pub(crate) fn unmet(place: &Place) -> Vec<String> {
    let unmet = |tool: &Tool| {
        let wanted = tool.wanted(place).filter(|wanted| tool.managed(wanted).is_none())?;
        let present = tool.on_path().filter(|present| !wanted.allows(present))?;
        let Wanted { range, file } = wanted;
        Some(format!("{file} asks for {} {range}, and this machine has {present}", tool.program))
    };
    facts().filter_map(|facts| facts.tool.as_ref()).filter_map(unmet).collect()
}

impl Tool {
    fn wanted(&self, place: &Place) -> Option<Wanted> {
        place.folders().find_map(|dir| self.wanted_in(dir))
    }

    fn wanted_in(&self, dir: &Path) -> Option<Wanted> {
        let read = |file: &'static str, range: &dyn Fn(&str) -> Option<String>| {
            let range = range(&read_text(&dir.join(file)))?;
            // A name such as `lts/iron` or `latest` is no version that could be looked for.
            (!alternatives(&range).is_empty()).then_some(Wanted { range, file })
        };
        let alone =
            |text: &str| words_of_lines(text).find_map(|words| Some(words.first()?.to_string()));
        let in_list = |text: &str| {
            words_of_lines(text).find_map(|words| match words[..] {
                [name, version, ..] if self.names.contains(&name) => Some(version.to_owned()),
                _ => None,
            })
        };
        let in_mise = |text: &str| {
            let tools = &toml::from_str::<serde_json::Value>(text).ok()?["tools"];
            let entry = self.names.iter().find_map(|name| tools.get(name))?;
            [entry, &entry[0], &entry["version"]].iter().find_map(|it| it.as_str()).map(Into::into)
        };
        (self.version_files.iter().find_map(|file| read(file, &alone)))
            .or_else(|| MISE_FILES.iter().find_map(|file| read(file, &in_mise)))
            .or_else(|| read(".tool-versions", &in_list))
            .or_else(|| read(self.range.0, &self.range.1))
    }

    /// The programs of the newest version that would do, if the one on the PATH would not.
    fn managed(&self, wanted: &Wanted) -> Option<PathBuf> {
        let own = self.managers.iter().map(|it| (home::users(it.usual), it.programs.to_owned()));
        let common = [".local/share/mise", ".asdf"].into_iter().flat_map(|usual| {
            self.names
                .iter()
                .map(move |name| (home::users(usual), format!("installs/{name}/*/bin")))
        });
        let mut installed = BTreeMap::new();
        for (root, programs) in own.chain(common) {
            let (above, below) = programs.split_once("*/")?;
            for entry in std::fs::read_dir(root.join(above)).into_iter().flatten().flatten() {
                let (name, programs) = (entry.file_name(), entry.path().join(below));
                let version = version_in(&name.to_string_lossy()).filter(|it| wanted.allows(it));
                if let Some(version) = version.filter(|_| programs.join(self.program).exists()) {
                    installed.insert(version, programs);
                }
            }
        }
        let (_, programs) = installed.pop_last()?;
        self.on_path().is_none_or(|present| !wanted.allows(&present)).then_some(programs)
    }

    fn on_path(&self) -> Option<Version> {
        static KNOWN: Mutex<BTreeMap<&str, Option<Version>>> = Mutex::new(BTreeMap::new());
        let ask = || {
            // Outside any project, since this runs in no sandbox.
            let mut command = std::process::Command::new(self.program);
            let said = command.arg("--version").current_dir("/").output().ok()?;
            version_in(&String::from_utf8_lossy(&said.stdout))
        };
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(self.program).or_insert_with(ask).clone()
    }
}

impl Wanted {
    fn allows(&self, version: &Version) -> bool {
        alternatives(&self.range).iter().any(|range| range.matches(version))
    }
}

fn words_of_lines(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_whitespace().collect())
}

fn version_in(text: &str) -> Option<Version> {
    Version::parse(pattern!(r"\d+\.\d+\.\d+").find(text)?.as_str()).ok()
}

/// Reads the ranges of npm, Python and RubyGems. A bare `20` or `3.12` means any such version.
fn alternatives(range: &str) -> Vec<VersionReq> {
    let comparison = |found: regex::Captures| {
        let has_patch = found[2].matches('.').count() > 1;
        let sign = match &found[1] {
            "" | "==" => "=",
            "!=" => return None,
            "~=" | "~>" if has_patch => "~",
            "~=" | "~>" => "^",
            sign => sign,
        };
        Some(format!("{sign}{}", &found[2]))
    };
    let read = |alternative: &str| {
        let found = pattern!(r"([<>=~^!]*)\s*v?(\d+(?:\.\d+){0,2})").captures_iter(alternative);
        VersionReq::parse(&Vec::from_iter(found.filter_map(comparison)).join(",")).ok()
    };
    range.split("||").filter(|it| !it.contains("lts")).filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_their_ecosystems_mean_them() {
        for (range, inside, outside) in [
            ("20", "20.11.1", "22.0.0"),
            ("v18.17.0", "18.17.0", "18.17.1"),
            ("18.x || >= 22.12", "22.13.0", "20.0.0"),
            (">=18 <21", "20.1.0", "21.0.0"),
            (">=3.9, !=3.9.1, <3.13", "3.12.1", "3.13.0"),
            ("~=3.10", "3.13.0", "3.9.0"),
            ("==3.11.*", "3.11.7", "3.12.0"),
            ("ruby-3.2.2", "3.2.2", "3.3.0"),
        ] {
            let wanted = Wanted { range: range.to_owned(), file: "" };
            let allows = |version| wanted.allows(&Version::parse(version).unwrap());
            assert!(allows(inside) && !allows(outside), "{range}");
        }
        assert!(alternatives("lts/iron").is_empty() && alternatives("latest").is_empty());
    }
}
