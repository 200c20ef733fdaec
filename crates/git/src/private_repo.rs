//! The `.git` inside a checkout. It borrows the user's objects and shares nothing else with them.
//! It is written afresh for every step, as plain files, which is faster than calling git.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;

use tribunal_core::{CommitId, Context, Result};

use crate::Checkout;
use crate::checkout::Source;
use crate::files::{copy_index, remove};
use crate::path::fields;

/// The settings that decide how files look on disk, and who commits.
const CARRIED_OVER: &str = r"^(filter\.|user\.(name|email)$|core\.(autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$|extensions\.objectformat$)";

/// An empty `pushInsteadOf` matches every URL, so no push from here goes anywhere.
const OWN_CONFIG: &str = "\
[core]\n\trepositoryformatversion = 1\n\
[commit]\n\tgpgsign = false\n\
[gc]\n\tauto = 0\n\
[url \"tribunal-refuses-to-push://\"]\n\tpushInsteadOf = \"\"\n";

pub(crate) struct Template {
    config: String,
    /// Builds take their version from `git describe`.
    tags: Vec<u8>,
}

impl Template {
    async fn read(source: &Source) -> Result<Self> {
        let settings =
            source.git("config -z --local --includes --get-regexp").arg(CARRIED_OVER).answer();
        let tags = source
            .git("for-each-ref")
            .args(["--format=%(objectname) %(refname)", "refs/tags"])
            .bytes();
        let (settings, tags) = tokio::try_join!(settings, tags)?;
        let mut config = OWN_CONFIG.to_owned();
        for setting in fields(settings.unwrap_or_default().as_bytes()).map(String::from_utf8_lossy)
        {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            let Some((section, name)) = key.rsplit_once('.') else { continue };
            let section = match section.split_once('.') {
                Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
                None => section.to_owned(),
            };
            config += &format!("[{section}]\n\t{name} = {}\n", quoted(value));
        }
        Ok(Self { config, tags })
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl Checkout {
    pub(crate) async fn create_private_repo(&self, commit: &CommitId) -> Result<()> {
        let template =
            self.source.template.get_or_try_init(|| Template::read(&self.source)).await?;
        remove(&self.dir.join(".git"))?;
        self.write_private_repo(template, commit).could_not("create a private repository")
    }

    fn write_private_repo(&self, template: &Template, commit: &CommitId) -> io::Result<()> {
        let (own, users) = (self.dir.join(".git"), &self.source.git_dir);
        for folder in ["info", "objects/info", "refs/heads"] {
            fs::create_dir_all(own.join(folder))?;
        }
        fs::write(
            own.join("objects/info/alternates"),
            users.join("objects").as_os_str().as_bytes(),
        )?;
        fs::write(own.join("config"), &template.config)?;
        fs::write(own.join("packed-refs"), &template.tags)?;
        fs::write(own.join("refs/heads/work"), format!("{commit}\n"))?;
        fs::write(own.join("HEAD"), "ref: refs/heads/work\n")?;
        for name in ["info/attributes", "info/exclude", "shallow"] {
            if users.join(name).is_file() {
                fs::copy(users.join(name), own.join(name))?;
            }
        }
        copy_index(&self.index, &own.join("index"))
    }
}
