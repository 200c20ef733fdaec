//! What agents and gates get of the user's home folder: toolchains to read, settings without their
//! credentials, and caches of Tribunal's own in place of those that the user's builds trust.

use std::fs;
use std::path::{Path, PathBuf};

use tribunal_core::run::Sandbox;
use tribunal_core::{Context, Result};
use tribunal_process::Confinement;
use tribunal_process::sandbox::{Access, Entry, Rules, Sandboxed, in_users_home, users_home};
use walkdir::WalkDir;

use crate::ecosystems::{facts, python};
use crate::environment::Environment;
use crate::install::is_dependency_folder;
use crate::{read_text, tool_settings};

/// What a toolchain has in the home folder, by its usual path there.
pub(crate) enum InHome {
    /// Programs and libraries.
    Tool(&'static str),
    /// A file, or a folder of files, in which there may be credentials.
    Settings(&'static str),
    /// Only the base's set-up gets it.
    Login(&'static str),
    /// The same for variables, with spaces between them.
    LoginVariables(&'static str),
    /// A folder if it ends in `/`.
    Cache(&'static str),
    /// A cache of large things that tests expect to be there. The user's, at this depth, are linked.
    Downloads(&'static str, usize),
    /// The path, and the variable that moves it.
    Moved(&'static str, &'static str),
    /// Variables that name more of its folders, with spaces between them.
    NamedBy(&'static str),
}
use InHome::*;

/// For git, certificates, and the managers of tool versions.
const COMMON: &[InHome] = &[
    Tool(".asdf"),
    Tool(".asdfrc"),
    Tool(".config/git/attributes"),
    Tool(".config/git/ignore"),
    Tool(".local/lib"),
    Tool(".local/share/mise"),
    Tool(".local/state/mise"),
    Tool(".tool-versions"),
    Moved(".asdf", "ASDF_DATA_DIR"),
    Moved(".local/share/mise", "MISE_DATA_DIR"),
    Settings(".config/mise/config.toml"),
    Settings(".editorconfig"),
    Cache(".cache/mise/"),
    Moved(".cache/mise", "MISE_CACHE_DIR"),
    Cache(".cache/pre-commit/"),
    Moved(".cache/pre-commit", "PRE_COMMIT_HOME"),
    Cache("Library/Caches/"),
    Login(".config/gh"),
    Login(".config/git/credentials"),
    Login(".git-credentials"),
    Login(".netrc"),
    Login(".ssh"),
    Login("Library/Keychains"),
    LoginVariables("CI_JOB_TOKEN GH_TOKEN GITHUB_TOKEN GITLAB_TOKEN SSH_AUTH_SOCK"),
    NamedBy(
        "CURL_CA_BUNDLE GIT_EXEC_PATH GIT_SSL_CAINFO LD_LIBRARY_PATH PKG_CONFIG_PATH SSL_CERT_DIR \
         SSL_CERT_FILE",
    ),
];

fn all() -> impl Iterator<Item = &'static InHome> {
    facts().flat_map(|facts| facts.home).chain(COMMON)
}

/// Where the user has what is usually at this path below the home folder.
pub(crate) fn users(usual: &str) -> PathBuf {
    let moved = all().filter_map(|it| if let Moved(a, b) = it { Some((*a, *b)) } else { None });
    in_users_home(usual, &Vec::from_iter(moved))
}

/// `caches` is the folder that stands in for the user's caches.
pub fn give_toolchains(
    step: &mut Sandboxed,
    named: &Sandbox,
    caches: &Path,
    users_checkout: &Path,
) -> Result<()> {
    fs::create_dir_all(caches).could_not(format_args!("create {}", caches.display()))?;
    step.rules.open(caches, Access::Write);
    for item in all() {
        match *item {
            Tool(usual) => step.link(usual, &users(usual), Access::Read),
            Settings(usual) => give_settings(step, usual, tool_settings::without_credentials),
            Cache(usual) | Downloads(usual, _) => {
                let (real, own) = (users(usual), cache_in(caches, usual));
                if named.writable.iter().any(|path| real.starts_with(path)) {
                    let _ = usual.ends_with('/').then(|| fs::create_dir_all(&real));
                    step.home.put(usual.trim_end_matches('/'), Entry::Link(real));
                    continue;
                }
                let _ = usual.ends_with('/').then(|| fs::create_dir(&own));
                if let Downloads(_, depth) = *item {
                    step.rules.open(&real, Access::Read);
                    link_downloads(&real, &own, depth);
                }
                step.home.put(usual.trim_end_matches('/'), Entry::Link(own));
            }
            Moved(usual, _) if all().any(|it| matches!(it, Tool(tool) if *tool == usual)) => {}
            Moved(_, variable) => step.home.unset(variable),
            NamedBy(variables) => {
                let paths =
                    variables.split_whitespace().flat_map(|it| Environment::default().paths(it));
                paths.for_each(|path| _ = step.rules.open_unless_protected(&path));
            }
            Login(_) | LoginVariables(_) => {}
        }
    }
    give_programs(step, users_checkout);
    give_git_settings(step, false);
    for item in all() {
        if let Login(usual) = item {
            step.rules.close(&users(usual));
        }
    }
    Ok(())
}

/// Adds the user's logins to registries and forges. False if there are none.
pub fn give_logins(confinement: &mut Confinement) -> bool {
    let (withheld, mut has_any) = (confinement.withheld().count(), false);
    for item in all() {
        match (item, &mut confinement.sandbox) {
            (Login(usual), Some(step)) => {
                has_any |= users(usual).exists();
                step.link_settings(usual, &users(usual));
            }
            (Settings(usual), Some(step)) => {
                let mut texts = String::new();
                give_settings(step, usual, |text| {
                    texts += text;
                    text.to_owned()
                });
                has_any |= tool_settings::without_credentials(&texts) != texts;
                confinement.pass(tool_settings::variables_in(&texts));
            }
            (LoginVariables(names), _) => confinement.pass(names.split_whitespace()),
            _ => {}
        }
    }
    if let Some(agent) = std::env::var_os("SSH_AUTH_SOCK") {
        confinement.open(agent.as_ref(), Access::Write);
    }
    confinement.sandbox.iter_mut().for_each(|step| give_git_settings(step, true));
    has_any || confinement.withheld().count() < withheld
}

fn cache_in(caches: &Path, usual: &str) -> PathBuf {
    // Not nested, since a step could turn a folder on the way into a link.
    caches.join(usual.trim_matches(['.', '/']).replace('/', "-"))
}

fn link_downloads(users: &Path, own: &Path, depth: usize) {
    let is_shown = |it: &walkdir::DirEntry| {
        it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")
    };
    let found = WalkDir::new(users).max_depth(depth).into_iter().filter_entry(is_shown).flatten();
    for download in found.filter(|it| it.depth() == depth && it.path().is_dir()) {
        let link = own.join(download.path().strip_prefix(users).unwrap_or(users));
        if !link.ancestors().take(depth + 1).any(Path::is_symlink) {
            let _ = fs::create_dir_all(link.with_file_name(""))
                .and_then(|()| std::os::unix::fs::symlink(download.path(), link));
        }
    }
}

fn give_settings(step: &mut Sandboxed, usual: &str, mut shown: impl FnMut(&str) -> String) {
    let top = users(usual);
    for file in WalkDir::new(&top).into_iter().flatten().filter(|it| it.path().is_file()) {
        let inner = file.path().strip_prefix(&top).unwrap_or(&top);
        let (text, usual) =
            (read_text(file.path()), PathBuf::from_iter(Path::new(usual).iter().chain(inner)));
        let shown = shown(&text);
        // Tools also look for it in the folders above a checkout.
        match shown == text {
            true => step.rules.open(file.path(), Access::Read),
            false => step.rules.close(file.path()),
        }
        // A link lets them see that it is the same file.
        let entry = match tool_settings::without_caches(&shown) {
            own if own == text => Entry::Link(file.into_path()),
            own => Entry::File(own.into()),
        };
        step.home.put(usual, entry);
        give_certificates(&shown, &mut step.rules);
    }
}

fn give_certificates(settings: &str, rules: &mut Rules) {
    tool_settings::certificates_in(settings)
        .for_each(|it| _ = rules.open_unless_protected(it.as_ref()));
}

/// Another project of the user's that this one depends on, without its git folder and `.env` files.
pub fn give_project(rules: &mut Rules, dir: &Path) {
    if !rules.open_unless_protected(dir) {
        return;
    }
    let mut entries = WalkDir::new(dir).max_depth(4).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let name = entry.file_name().to_string_lossy();
        if name == ".git" || name.starts_with(".env") {
            rules.close(entry.path());
        }
        if entry.file_type().is_dir() && (name == ".git" || is_dependency_folder(entry.path())) {
            entries.skip_current_dir();
        }
    }
}

fn give_git_settings(step: &mut Sandboxed, with_logins: bool) {
    let text = tool_settings::of_git(with_logins);
    give_certificates(&text, &mut step.rules);
    step.home.put(".gitconfig", Entry::File(text.into()));
    step.home.unset("GIT_CONFIG_GLOBAL");
}

/// A toolchain that Tribunal does not know is found by its programs.
fn give_programs(step: &mut Sandboxed, users_checkout: &Path) {
    let (home, on_path) = (users_home(), Environment::default().paths("PATH"));
    for programs in &on_path {
        let Ok(inner) = programs.strip_prefix(&home) else { continue };
        // Its launcher may look for the rest below `$HOME`.
        let top = [inner.parent().unwrap_or(inner), inner].into_iter().find(|it| {
            it.to_string_lossy().starts_with('.') && !step.home.has_any_below(it) && *it != ".local"
        });
        if let Some(top) = top.filter(|it| !it.starts_with(".local") || it.iter().count() > 2) {
            step.home.put(top, Entry::Link(home.join(top)));
        }
    }
    // Where no set-up makes one, the user's virtual environment serves.
    let programs =
        Vec::from_iter(on_path.into_iter().chain(python::environments_in(users_checkout)));
    for project in programs.iter().flat_map(|it| python::editable_projects(&it.with_file_name("")))
    {
        if !project.starts_with(users_checkout) {
            give_project(&mut step.rules, &project);
        }
    }
    step.rules.open_programs_in(programs);
}
