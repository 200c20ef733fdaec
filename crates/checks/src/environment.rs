//! Variables that make a checkout's own code the code that runs, for gates and agents alike.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_process::Spool;

const SITE_CUSTOMIZE: &str = include_str!("../python/sitecustomize.py");

/// `dir` is a project's folder in `checkout`; `temp` is private to the step.
pub fn own_code_first(
    checkout: &Path,
    dir: &Path,
    users_checkout: &Path,
    temp: &Path,
) -> Result<Vec<(&'static str, OsString)>> {
    let python = Spool::at(temp.join("python"));
    python.write("sitecustomize.py", SITE_CUSTOMIZE)?;
    // A copy of the project in site-packages would otherwise come before `src`.
    let is_python =
        ["pyproject.toml", "setup.cfg", "setup.py"].iter().any(|name| dir.join(name).exists());
    let first = [Some(temp.join("python")), is_python.then(|| dir.join("src"))];
    let moved = |variable: &str| {
        let paths = std::env::var_os(variable).unwrap_or_default();
        let to_checkout = |path: PathBuf| {
            let twin = path.strip_prefix(users_checkout).map(|inner| checkout.join(inner));
            twin.ok().filter(|twin| twin.exists()).unwrap_or(path)
        };
        std::env::split_paths(&paths)
            .filter(|path| !path.as_os_str().is_empty())
            .map(to_checkout)
            .collect::<Vec<_>>()
    };
    let joined = |paths: Vec<PathBuf>| std::env::join_paths(paths).unwrap_or_default();
    let mut env = vec![
        ("TRIBUNAL_TREE", checkout.canonicalize().unwrap_or(checkout.into()).into()),
        ("TRIBUNAL_USERS_TREE", users_checkout.into()),
        ("PYTHONPATH", joined(first.into_iter().flatten().chain(moved("PYTHONPATH")).collect())),
        ("NODE_PATH", joined(moved("NODE_PATH"))),
        ("PATH", joined(moved("PATH"))),
        // Python would trust bytecode from the same second.
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ("POETRY_VIRTUALENVS_IN_PROJECT", "true".into()),
    ];
    // A build folder that other checkouts share can hold other code.
    let cargo_config =
        std::fs::read_to_string(cargo_home().join("config.toml")).unwrap_or_default();
    for (variable, key) in
        [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_BUILD_DIR", "build-dir")]
    {
        if std::env::var_os(variable).is_some() || cargo_config.contains(key) {
            env.push((variable, dir.join("target").into()));
        }
    }
    Ok(env)
}

fn cargo_home() -> PathBuf {
    std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from)
}

/// The download and build caches of the toolchains, which a sandbox must leave writable. Their
/// settings and programs, such as `~/.cargo/config.toml` and `~/.cargo/bin`, are not among them.
pub fn caches() -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let set = |variable: &str| {
        std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    };
    let under = |variable: &str, usual: &str| set(variable).unwrap_or_else(|| home.join(usual));
    let (cargo, data) = (cargo_home(), under("XDG_DATA_HOME", ".local/share"));
    // A sandbox can open only what exists, so each is made if its program is installed.
    let by_program = [
        ("sh", under("XDG_CACHE_HOME", ".cache")),
        ("bun", home.join(".bun/install/cache")),
        ("cargo", cargo.join("git")),
        ("cargo", cargo.join("registry")),
        ("go", under("GOPATH", "go").join("pkg")),
        ("java", home.join(".m2")),
        ("java", under("GRADLE_USER_HOME", ".gradle")),
        ("npm", under("npm_config_cache", ".npm")),
        ("pnpm", under("PNPM_HOME", ".local/share/pnpm").join("store")),
        ("uv", data.join("uv/python")),
        ("yarn", home.join(".yarn/berry")),
        (
            "yarn",
            if home == Path::new("/root") {
                "/usr/local/share/.cache/yarn".into()
            } else {
                home.join(".cache/yarn")
            },
        ),
    ];
    let mut caches = Vec::new();
    for (program, cache) in by_program {
        if !cache.exists() && which::which(program).is_ok() {
            // If this fails, the tool will say what it cannot write.
            let _ = std::fs::create_dir_all(&cache);
        }
        caches.push(cache);
    }
    for lock in
        [".package-cache", ".package-cache-mutate", ".global-cache"].map(|name| cargo.join(name))
    {
        let _ = std::fs::File::options().append(true).create(true).open(&lock);
        caches.push(lock);
    }
    caches.extend(
        ["GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER"]
            .into_iter()
            .filter_map(set),
    );
    caches.extend(["Library/Caches", "Library/pnpm/store"].map(|cache| home.join(cache)));
    caches
}
