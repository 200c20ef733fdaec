//! The home folder of gates. It is their own, so that tests can write there; links in it lead to
//! the user's toolchains, their settings and their caches.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tribunal_core::run::Sandbox;
use tribunal_core::{Context, Result};
use walkdir::WalkDir;

use crate::ecosystems::{Cache, facts};
use crate::environment::Environment;

/// For git, private registries, and the managers of tool versions.
const COMMON: &[&str] = &[
    ".asdf*",
    ".config/gh",
    ".config/git",
    ".config/mise",
    ".git*",
    ".local/lib",
    ".local/share/mise",
    ".local/state/mise",
    ".netrc",
    ".ssh",
    ".tool-versions",
];
const COMMON_CACHES: &[Cache] = &[
    Cache::new("mise", ".cache/mise", "MISE_CACHE_DIR"),
    Cache::new("pre-commit", ".cache/pre-commit", "PRE_COMMIT_HOME"),
];
/// Folders that many programs share, with the variable that moves each.
const SHARED: &[(&str, &str)] = &[
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];
const MACOS_CACHES: &str = "Library/Caches";

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Where the user has what is usually at this path below the home folder.
pub(crate) fn users(usual: &str, moved_by: &str) -> PathBuf {
    let in_shared = |(folder, name): &(&str, &str)| {
        Some(variable(name)?.join(Path::new(usual).strip_prefix(folder).ok()?))
    };
    variable(moved_by)
        .or_else(|| SHARED.iter().find_map(in_shared))
        .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(usual))
}

/// Each part of each cache: its usual path below the home folder, and its real one.
fn caches() -> Vec<(PathBuf, PathBuf)> {
    let mut found = vec![(MACOS_CACHES.into(), users(MACOS_CACHES, ""))];
    for cache in facts().flat_map(|facts| facts.caches).chain(COMMON_CACHES) {
        for part in cache.parts {
            let within = |top: PathBuf| PathBuf::from_iter(top.join(part.trim_matches('/')).iter());
            let real = within(users(cache.usual, cache.variable));
            // A sandbox can open only what exists. If this fails, the tool will say what it cannot write.
            if !real.exists() && which::which(cache.program).is_ok() {
                let _ = match part.ends_with('/') {
                    true => fs::create_dir_all(&real),
                    false => fs::File::create_new(&real).map(drop),
                };
            }
            found.push((within(cache.usual.into()), real));
        }
    }
    found
}

/// What every step may write besides its checkout.
pub fn writable(sandbox: &Sandbox) -> Vec<PathBuf> {
    let caches = caches().into_iter().map(|(_, real)| real);
    caches.chain(sandbox.writable.iter().map(PathBuf::from)).collect()
}

/// The same for a step that has the user's own home folder, as agents have for their login.
pub fn writable_in_users_home(sandbox: &Sandbox) -> Vec<PathBuf> {
    let cache = users(".cache", "");
    let _ = fs::create_dir_all(&cache);
    [writable(sandbox), vec![cache]].concat()
}

pub struct Home {
    dir: PathBuf,
    /// By their path in it.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Home {
    pub fn at(dir: PathBuf, sandbox: &Sandbox) -> Result<Self> {
        let real_home = std::env::home_dir().unwrap_or_default();
        let mut links = BTreeMap::from_iter(caches());
        for pattern in facts().flat_map(|facts| facts.home).chain(COMMON) {
            let Some(start) = pattern.strip_suffix('*') else {
                links.insert(pattern.into(), users(pattern, ""));
                continue;
            };
            let entries = fs::read_dir(&real_home).into_iter().flatten().flatten();
            let named = entries.filter(|it| it.file_name().to_string_lossy().starts_with(start));
            links.extend(named.map(|entry| (entry.file_name().into(), entry.path())));
        }
        // A home folder that is itself a repository is no setting of git's.
        links.remove(Path::new(".git"));
        // A toolchain that Tribunal does not know is found by its programs.
        for on_path in Environment::default().paths("PATH") {
            let Some(top) = on_path.strip_prefix(&real_home).ok().and_then(own_folder) else {
                continue;
            };
            if top != Path::new(".local/bin") && !links.keys().any(|link| link.starts_with(&top)) {
                links.insert(top.clone(), real_home.join(top));
            }
        }
        for named in sandbox.readable.iter().chain(&sandbox.writable).map(Path::new) {
            links.extend(named.strip_prefix(&real_home).map(|inner| (inner.into(), named.into())));
        }
        links.retain(|link, real| !link.as_os_str().is_empty() && real.exists());
        if dir.is_symlink() {
            fs::remove_file(&dir).could_not("remove a link in a home folder's place")?;
        }
        fs::create_dir_all(&dir).could_not(format_args!("create {}", dir.display()))?;
        Ok(Self { dir, links })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// What has been written there, by its path in it.
    pub fn contents(&self) -> BTreeSet<PathBuf> {
        let entries = WalkDir::new(&self.dir).min_depth(1).into_iter().flatten();
        let inner =
            entries.filter_map(|it| Some(it.path().strip_prefix(&self.dir).ok()?.to_owned()));
        inner.filter(|path| !self.links.contains_key(path)).collect()
    }

    /// Leaves only `keep` and the links, so that nothing from one tree's tests reaches the next.
    pub fn reset(&self, keep: &BTreeSet<PathBuf>, remove: fn(&Path) -> Result<()>) -> Result<()> {
        let old_links = self.links.keys().filter(|link| self.is_reached_directly(link));
        let written = self.contents().into_iter().filter(|path| !keep.contains(path));
        for path in Vec::from_iter(old_links.cloned().chain(written)) {
            remove(&self.dir.join(path))?;
        }
        // In order, so that a folder is linked before anything in it could be.
        for (link, real) in self.links.iter().filter(|(link, _)| self.is_reached_directly(link)) {
            let link = self.dir.join(link);
            fs::create_dir_all(link.parent().unwrap_or(&self.dir))
                .and_then(|()| match link.ends_with(".gitconfig") {
                    // Tests set git's options.
                    true => fs::read(real).and_then(|text| fs::write(&link, text)),
                    false => std::os::unix::fs::symlink(real, &link),
                })
                .could_not(format_args!("create {}", link.display()))?;
        }
        Ok(())
    }

    /// Tribunal is not in the sandbox, so it must never write through a link.
    fn is_reached_directly(&self, path: &Path) -> bool {
        path.ancestors().skip(1).all(|parent| !self.dir.join(parent).is_symlink())
    }

    pub(crate) fn enter(&self, environment: &mut Environment) {
        environment.set("HOME", &self.dir);
        SHARED.iter().for_each(|(_, name)| environment.remove(name));
    }
}

/// The hidden folder of one program that holds a path below the home folder.
fn own_folder(path: &Path) -> Option<PathBuf> {
    let shared = SHARED.iter().map(|(folder, _)| Path::new(folder)).chain([Path::new(".local")]);
    let depth = { shared }.find(|it| path.starts_with(it)).map_or(0, |it| it.iter().count());
    path.to_string_lossy().starts_with('.').then(|| path.iter().take(depth + 1).collect())
}
