//! Calling git so that its answers depend on the repository alone.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tribunal_core::text::one_line;
use tribunal_core::{Context, Error, Result};
use tribunal_process::inherited_git_variables;

use crate::path::RepoPath;

/// `merge-tree --write-tree` came with this version.
const OLDEST: (u32, u32) = (2, 38);
/// Only a filter or a fetch that hangs takes this long.
const DEADLINE: Duration = Duration::from_secs(30 * 60);
const SETTINGS: &[&str] = &[
    "color.ui=never",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.safecrlf=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

pub(crate) struct Git {
    command: Command,
    action: String,
    input: Option<Vec<u8>>,
}

impl Git {
    /// `words` are split at spaces; data goes through [`Git::arg`].
    pub fn new(dir: &Path, settings: &[&str], words: &str) -> Self {
        let mut command = Command::new("git");
        for name in inherited_git_variables() {
            command.env_remove(name);
        }
        command.envs([
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
        ]);
        command.args(SETTINGS.iter().chain(settings).flat_map(|setting| ["-c", setting]));
        command.args(words.split(' ')).current_dir(dir);
        // In a group of its own, so that Ctrl-C does not cut short the saving of work.
        command.process_group(0).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let action = format!("git {}", words.split(' ').next().unwrap_or_default());
        Self { command, action, input: None }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn arguments(&self) -> Vec<OsString> {
        self.command.as_std().get_args().map(OsStr::to_owned).collect()
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Keeps a lock for as long as git runs, even if Tribunal dies first.
    pub fn holding(mut self, lock: File) -> Self {
        self.command.stdin(lock);
        self
    }

    /// The output, whatever the exit code.
    pub async fn output(&mut self) -> Result<Output> {
        let mut child = self.command.spawn().map_err(|cause| {
            Error::usage(format!("could not start git: {cause}")).hint(install_hint())
        })?;
        let (stdin, input) = (child.stdin.take(), self.input.take());
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, input) {
                // If git stops reading, its exit code says why.
                let _ = stdin.write_all(&input).await;
            }
        };
        let run = async { tokio::join!(feed, child.wait_with_output()).1 };
        let finish = format!("finish {}", self.action);
        tokio::time::timeout(DEADLINE, run).await.could_not(&finish)?.could_not(&finish)
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output().await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Error::failed(format!("{} failed: {}", self.action, complaint(&output))))
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().to_owned())
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    pub async fn lines(self) -> Result<Vec<String>> {
        Ok(self.text().await?.lines().map(str::to_owned).collect())
    }

    /// Of `-z` output.
    pub async fn paths(self) -> Result<Vec<RepoPath>> {
        Ok(RepoPath::list(&self.bytes().await?))
    }

    pub async fn succeeds(mut self) -> Result<bool> {
        Ok(self.output().await?.status.success())
    }

    /// For questions where failure is git's way of saying no.
    pub async fn answer(mut self) -> Result<Option<String>> {
        let Output { status, stdout, .. } = self.output().await?;
        Ok(status.success().then(|| String::from_utf8_lossy(&stdout).trim_end().to_owned()))
    }
}

pub(crate) fn complaint(output: &Output) -> String {
    match one_line(&String::from_utf8_lossy(&output.stderr), 600) {
        silence if silence.is_empty() => output.status.to_string(),
        words => words,
    }
}

/// The installed version, if it is recent enough.
pub async fn version() -> Result<String> {
    let answer = Git::new(Path::new("/"), &[], "version").text().await?;
    let version = answer.trim_start_matches("git version ");
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST {
        return Err(Error::usage(format!("git {version} is too old")).hint(install_hint()));
    }
    Ok(version.to_owned())
}

fn install_hint() -> String {
    format!("install git {}.{} or newer", OLDEST.0, OLDEST.1)
}
