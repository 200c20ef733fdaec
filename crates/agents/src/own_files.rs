//! What an agent's program gets that no other step does: its login, its sessions, and a copy of its
//! settings. It can renew the login, and cannot change what the user's own sessions will run.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tribunal_core::{Context, Result};
use tribunal_process::Confinement;
use tribunal_process::sandbox::{
    Access, Entry, MODEL_KEYS, Sandboxed, in_users_home, named_in, users_home,
};

use crate::call::Call;

#[derive(Default)]
pub struct Needs {
    pub folders: &'static [OwnFolder],
    /// With spaces between them. Nothing means the keys of every vendor.
    pub variables: Option<String>,
    pub clouds: &'static [Cloud],
    /// It has no means of its own to keep a reader from writing.
    pub needs_read_only: bool,
    /// Files that are not taken as they are, by their path in the home folder.
    pub files: Vec<(&'static str, String)>,
    /// The part of its settings that starts the role's MCP servers.
    pub servers: String,
}

/// Each list has spaces between its names. Whatever else is in the folder stays unseen.
pub struct OwnFolder {
    /// Below the home folder.
    pub usual: &'static str,
    /// The start of `usual`, and the variable that stands for it.
    pub moved_by: Option<(&'static str, &'static str)>,
    pub login: &'static str,
    /// A name may start with `*`.
    pub settings: &'static str,
    /// Folders that are kept from turn to turn.
    pub sessions: &'static str,
}

/// One that serves the program's models, if its settings or a variable say so.
pub struct Cloud {
    /// A variable that is true, or a name in quotes.
    chosen_by: &'static str,
    folder: &'static str,
    variables: &'static str,
}

pub const AWS: Cloud = Cloud { chosen_by: "", folder: ".aws", variables: "AWS_*" };
pub const GOOGLE: Cloud = Cloud { chosen_by: "", folder: ".config/gcloud", variables: "GOOGLE_*" };
const CLOUD_FILES: &str = "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE \
                           GOOGLE_APPLICATION_CREDENTIALS";
const SCRIPTS: &[&str] = &["cjs", "js", "md", "mjs", "py", "sh", "ts"];

impl Cloud {
    pub const fn chosen_by(self, chosen_by: &'static str) -> Self {
        Self { chosen_by, ..self }
    }

    fn is_chosen(&self, settings: &str) -> bool {
        let is_true = |after: &str| matches!(named_in(after).next(), Some("1" | "true"));
        match self.chosen_by.starts_with('"') {
            true => settings.contains(self.chosen_by),
            false => {
                std::env::var(self.chosen_by).is_ok_and(|value| is_true(&value))
                    || settings.split(self.chosen_by).skip(1).any(is_true)
            }
        }
    }
}

impl OwnFolder {
    pub fn users(&self) -> PathBuf {
        in_users_home(self.usual, self.moved_by.as_slice())
    }

    /// Gives the text of its settings files.
    fn give(&self, step: &mut Sandboxed, sessions: &Path) -> Result<String> {
        let (users, usual, mut texts) = (self.users(), Path::new(self.usual), String::new());
        // The set-up is the change's code, and must not brief the agent.
        step.home.remove(usual)?;
        step.home.put(usual, Entry::Folder);
        self.moved_by.iter().for_each(|(_, variable)| step.home.unset(variable));
        for entry in fs::read_dir(&users).into_iter().flatten().flatten() {
            let (name, real) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            let is_among = |list: &str| list.split(' ').any(|it| fast_glob::glob_match(it, &name));
            if is_among(self.login) && real.is_file() {
                step.lend_login(&usual.join(&name), &real);
            } else if real.is_dir() && is_among(self.settings) {
                step.link_settings(usual.join(&name), &real);
            } else if is_among(self.settings)
                && let Ok(bytes) = fs::read(&real)
            {
                let text = String::from_utf8_lossy(&bytes);
                // Instructions can speak of anything. Only what they import counts.
                let imports = text.split_whitespace().filter(|word| word.starts_with('@'));
                texts += &match name.ends_with(".md") {
                    true => imports.flat_map(|word| [word, "\n"]).collect(),
                    false => text.to_string(),
                };
                step.rules.open(&real, Access::Read);
                step.home.put(usual.join(&name), Entry::File(bytes));
            }
        }
        for name in self.sessions.split_whitespace() {
            let kept = sessions.join(name);
            fs::create_dir_all(&kept).could_not(format_args!("create {}", kept.display()))?;
            step.link(usual.join(name), &kept, Access::Write);
        }
        Ok(texts)
    }
}

/// The step's confinement, with what `programs` need besides.
pub fn confinement(call: &Call, needs: Needs, programs: &[PathBuf]) -> Result<Confinement> {
    let (mut confinement, agent) = (call.confinement.clone(), call.agent);
    let Needs { folders, variables, clouds, needs_read_only, files, servers: mut settings } = needs;
    if let Some(step) = &mut confinement.sandbox {
        for folder in folders {
            settings += &folder.give(step, call.sessions)?;
        }
        if needs_read_only && agent.access != tribunal_core::turn::Access::Write {
            step.rules.make_read_only(call.dir);
        }
        for (usual, text) in files {
            step.home.put(usual, Entry::File(text.into()));
        }
        if !folders.is_empty() {
            // On macOS, logins are kept there.
            step.link("Library/Keychains", &users_home().join("Library/Keychains"), Access::Write);
        }
        for path in agent.backend.login.iter().filter(|it| it.contains('/')) {
            step.link_named(path.as_ref(), Access::Write);
        }
        let servers = agent.mcp_servers.iter().flat_map(|server| &server.command);
        let arguments = agent.backend.command.iter().chain(servers).map(PathBuf::from);
        arguments.chain(programs.to_vec()).for_each(|file| step.rules.open_program(&file));
        give_scripts_named_in(&settings, step);
        for file in &call.ask.attachments {
            step.rules.open(file.path.as_ref(), Access::Read);
        }
    }

    for cloud @ Cloud { folder, variables: names, .. } in clouds {
        if cloud.is_chosen(&settings) {
            confinement.pass([names]);
            let Some(step) = &mut confinement.sandbox else { continue };
            step.link(*folder, &in_users_home(folder, &[]), Access::Read);
            step.rules.open(&users_home().join(folder).join("sso/cache"), Access::Write);
            let files = CLOUD_FILES.split_whitespace().filter(|it| it[..3] == names[..3]);
            files
                .filter_map(std::env::var_os)
                .for_each(|it| step.rules.open(it.as_ref(), Access::Read));
        }
    }
    match variables {
        Some(own) => confinement.pass(own.split_whitespace()),
        None => confinement.pass(MODEL_KEYS.split_whitespace()),
    }
    confinement.pass(agent.mcp_servers.iter().flat_map(|it| &it.env).chain(&agent.backend.login));
    let references = settings.split("${").skip(1).chain(settings.split("{env:").skip(1));
    confinement.pass(references.filter_map(|after| named_in(after).next()));
    confinement.home().map_or(Ok(()), |home| home.write()).map(|()| confinement)
}

/// Hooks, helpers and imported instructions. A hook that could not start would guard nothing.
fn give_scripts_named_in(settings: &str, step: &mut Sandboxed) {
    for word in settings.split(|it: char| it.is_whitespace() || "\"'`@\\,;=".contains(it)) {
        let inner = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        let file = inner.map_or(word.into(), |inner| users_home().join(inner));
        let is_script = |it: fs::Metadata| {
            let has_ending =
                file.extension().is_some_and(|end| SCRIPTS.iter().any(|it| end == *it));
            it.is_file() && (has_ending || it.permissions().mode() & 0o111 != 0)
        };
        if file.is_absolute() && file.metadata().is_ok_and(is_script) {
            step.link_named(&file, Access::Read);
        }
    }
}
