//! Starting a child under a supervisor, and listening to it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tribunal_core::{Context, HumanDuration, Result};

use crate::secrets::{Secrets, WORKERS_KEY};
use crate::shared_pipe::SharedPipe;
use crate::supervisor::{self, JobSettings};
use crate::{Confinement, LivenessLock, Spool};

/// How long a child may linger after it has given its result.
const GRACE_AFTER_RESULT: Duration = Duration::from_secs(2);

pub struct Job {
    supervisor: Command,
    settings: JobSettings,
    liveness_lock: LivenessLock,
    input: Option<UnboundedReceiver<Vec<u8>>>,
}

/// What the listener makes of the output so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputState {
    Continue,
    /// The result is in; the child should exit by itself now.
    Finished,
    /// There is no point in going on.
    Abort,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitReason {
    Exited(i32),
    Signalled(i32),
    TimedOut(HumanDuration),
    WentSilent(HumanDuration),
    /// Ended from outside, or left without a record.
    Stopped,
    CannotStart(String),
}

/// Asks children to end: first with SIGTERM and a grace period, then at once.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    gently: CancellationToken,
    at_once: CancellationToken,
}

impl Job {
    pub fn new<S: AsRef<OsStr>>(
        command: impl IntoIterator<Item = S>,
        dir: &Path,
        spool: &Spool,
        liveness_lock: &LivenessLock,
        timeout: HumanDuration,
    ) -> Self {
        let mut supervisor = Command::new(own_program());
        supervisor.arg0("tribunal").arg(supervisor::ARGUMENT).args(command).current_dir(dir);
        // These would point the child's git at whichever repository started Tribunal.
        for name in inherited_git_variables() {
            supervisor.env_remove(name);
        }
        supervisor.env("PWD", dir).env_remove("OLDPWD").env_remove(WORKERS_KEY);
        let settings = JobSettings {
            spool: spool.clone(),
            marker: liveness_lock.marker(),
            stdin: None,
            converses: false,
            sandbox: None,
            one_stream: false,
            keep_terminal: false,
            timeout,
            idle_timeout: None,
            secrets: Secrets::of_this_process().clone(),
        };
        Self { supervisor, settings, liveness_lock: liveness_lock.clone(), input: None }
    }

    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.supervisor.env(name, value);
        self
    }

    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        self.supervisor.envs(variables);
        self
    }

    /// Sets each variable that has a value, and removes the others.
    pub fn change_env<'a>(
        &mut self,
        changes: impl IntoIterator<Item = (&'a String, &'a Option<OsString>)>,
    ) -> &mut Self {
        changes.into_iter().fold(self, |job, (name, value)| match value {
            Some(value) => job.env(name, value),
            None => job.env_remove(name),
        })
    }

    /// Withholds credentials, and puts the child in the sandbox if there is one.
    pub fn confine(&mut self, confinement: &Confinement) -> &mut Self {
        self.settings.sandbox = confinement.sandbox.as_ref().map(|sandbox| sandbox.rules.clone());
        self.change_env(&confinement.variables())
    }

    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.supervisor.env_remove(name);
        self
    }

    /// A file rather than a pipe, so that no size of input can deadlock.
    pub fn stdin(&mut self, file: PathBuf) -> &mut Self {
        self.settings.stdin = Some(file);
        self
    }

    /// What is sent goes to the child's stdin, which closes when the sender is dropped.
    pub fn converse(&mut self) -> UnboundedSender<Vec<u8>> {
        let (sender, input) = unbounded_channel();
        (self.settings.converses, self.input) = (true, Some(input));
        sender
    }

    /// Interleaves stderr with stdout.
    pub fn one_stream(&mut self) -> &mut Self {
        self.settings.one_stream = true;
        self
    }

    /// Lets the child prompt on the user's terminal.
    pub fn keep_terminal(&mut self) -> &mut Self {
        self.settings.keep_terminal = true;
        self
    }

    pub fn idle_timeout(&mut self, limit: HumanDuration) -> &mut Self {
        self.settings.idle_timeout = Some(limit);
        self
    }

    /// Returns once the child and everything that it started are gone. `listen` gets the
    /// redacted stdout, in pieces of any size.
    pub async fn run(
        mut self,
        stop: &Stop,
        mut listen: impl FnMut(&[u8]) -> OutputState,
    ) -> Result<ExitReason> {
        let spool = self.settings.spool.clone();
        spool.prepare()?;
        let mut settings =
            serde_json::to_vec(&self.settings).could_not("describe a child process")?;
        settings.push(b'\n');
        let lock = self.liveness_lock.take().await?;
        let (mut control, their_end, stdout) =
            connect(&spool).could_not("start a child process")?;
        self.supervisor.stdin(their_end).stdout(Stdio::piped()).stderr(lock);
        let mut supervisor = self.supervisor.spawn().could_not("start a child process")?;
        // The command still holds the liveness lock, which must come free when the supervisor ends.
        drop(self.supervisor);
        let Some(mut output) = supervisor.stdout.take() else {
            unreachable!("it was piped above");
        };
        // A failed write means that the supervisor is gone, which the end of its output shows too.
        let _ = control.write_all(&settings).await;

        let mut buffer = vec![0; 64 * 1024];
        let mut end_at = None;
        let (mut told_to_end, mut told_to_kill) = (false, false);
        loop {
            tokio::select! {
                read = output.read(&mut buffer) => match read {
                    Ok(0) | Err(_) => break,
                    Ok(length) => match listen(&buffer[..length]) {
                        OutputState::Continue => {}
                        OutputState::Finished => _ = end_at.get_or_insert(Instant::now() + GRACE_AFTER_RESULT),
                        OutputState::Abort => end_at = Some(Instant::now()),
                    },
                },
                Some(bytes) = async { Some(self.input.as_mut()?.recv().await.unwrap_or_default()) } => {
                    self.input.take_if(|_| bytes.is_empty());
                    let _ = control.write_all(&[&[supervisor::INPUT][..], &bytes.len().to_le_bytes(), &bytes].concat()).await;
                }
                () = due(end_at, stop), if !told_to_end => {
                    told_to_end = true;
                    let _ = control.write_all(&[supervisor::END]).await;
                }
                () = stop.at_once.cancelled(), if !told_to_kill => {
                    told_to_kill = true;
                    let _ = control.write_all(&[supervisor::KILL]).await;
                }
            }
        }
        supervisor.wait().await.could_not("wait for a child process")?;
        match spool.exit_reason() {
            Some(exit_reason) => {
                self.liveness_lock.release();
                exit_reason.map_err(tribunal_core::Error::failed)
            }
            None => {
                self.liveness_lock.end_leftovers().await?;
                stdout.rescue(&spool, &self.settings.secrets).could_not("keep a child's output")?;
                Ok(ExitReason::Stopped)
            }
        }
    }
}

/// Both ends of the control socket, and the child's stdout.
fn connect(spool: &Spool) -> std::io::Result<(tokio::net::UnixStream, Stdio, SharedPipe)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let stdout = SharedPipe::create(spool, &ours)?;
    ours.set_nonblocking(true)?;
    Ok((ours.try_into()?, std::os::fd::OwnedFd::from(theirs).into(), stdout))
}

async fn due(timestamp: Option<Instant>, stop: &Stop) {
    match timestamp {
        Some(timestamp) if timestamp <= Instant::now() => {}
        Some(timestamp) => _ = stop.gently.run_until_cancelled(sleep_until(timestamp)).await,
        None => stop.requested().await,
    }
}

pub(crate) fn own_program() -> PathBuf {
    // This link still works after an upgrade has replaced the file.
    let link = Path::new("/proc/self/exe");
    if link.exists() { link.into() } else { std::env::current_exe().unwrap_or_default() }
}

impl Stop {
    /// The first call asks; a second one kills.
    pub fn request(&self) {
        if self.gently.is_cancelled() {
            self.at_once.cancel();
        }
        self.gently.cancel();
    }

    pub fn is_requested(&self) -> bool {
        self.gently.is_cancelled()
    }

    pub async fn requested(&self) {
        self.gently.cancelled().await;
    }

    /// Stops with this one, and can also be stopped alone.
    #[must_use]
    pub fn child(&self) -> Self {
        Self { gently: self.gently.child_token(), at_once: self.at_once.child_token() }
    }
}

impl std::fmt::Display for ExitReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "ran past its limit of {limit}"),
            Self::WentSilent(limit) => write!(f, "was silent for {limit}"),
            Self::Stopped => f.write_str("was stopped"),
            Self::CannotStart(cause) => write!(f, "could not start: {cause}"),
        }
    }
}

/// The `GIT_*` variables of this process, less those that say who the user is, where their
/// configuration lives and how they connect.
pub fn inherited_git_variables() -> impl Iterator<Item = OsString> {
    const KEPT: &[&str] = &[
        "GIT_AUTHOR_EMAIL",
        "GIT_AUTHOR_NAME",
        "GIT_COMMITTER_EMAIL",
        "GIT_COMMITTER_NAME",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_NOSYSTEM",
        "GIT_CONFIG_SYSTEM",
        "GIT_EXEC_PATH",
        "GIT_LFS_",
        "GIT_SSH",
        "GIT_SSL_",
    ];
    std::env::vars_os().map(|(name, _)| name).filter(|name| {
        let name = name.to_string_lossy();
        name.starts_with("GIT_") && !KEPT.iter().any(|kept| name.starts_with(kept))
    })
}
