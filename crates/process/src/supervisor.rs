//! The process between Tribunal and a child.
//!
//! Its arguments are the child's command. Its stdin is the control socket: a [`SharedPipe`], one line of
//! [`JobSettings`], then commands of one byte; the end of stdin means that Tribunal has died. Its stdout
//! repeats the child's.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tribunal_core::HumanDuration;

use crate::secrets::Secrets;
use crate::shared_pipe::SharedPipe;
use crate::spool::CappedFile;
use crate::tree::{self, GRACE, Tree};
use crate::{ExitReason, Spool, sandbox};

/// The first argument that makes the binary a supervisor.
pub const ARGUMENT: &str = "__supervisor";
pub(crate) const END: u8 = b'e';
pub(crate) const KILL: u8 = b'k';
/// Then a length, and that many bytes for the child. None closes its stdin.
pub(crate) const INPUT: u8 = b'i';

/// How long output may stay open after the tree is gone: a process outside it can hold the pipe.
const DRAIN: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct JobSettings {
    pub spool: Spool,
    pub marker: String,
    pub stdin: Option<PathBuf>,
    pub converses: bool,
    pub sandbox: Option<sandbox::Rules>,
    pub one_stream: bool,
    pub keep_terminal: bool,
    pub timeout: HumanDuration,
    pub idle_timeout: Option<HumanDuration>,
    pub secrets: Secrets,
}

enum Stream {
    Stdout(SharedPipe),
    Stderr(PipeReader),
}

enum Event {
    Output,
    StreamClosed(io::Result<()>),
    ChildEnded(ExitReason),
    NoChildrenLeft,
    End,
    Kill,
}

pub fn main(command: &[OsString]) -> ExitCode {
    let Ok(stdout) = SharedPipe::receive(io::stdin()) else { return ExitCode::from(2) };
    let mut line = String::new();
    let read = io::stdin().read_line(&mut line).ok();
    let settings = read.and_then(|_| serde_json::from_str::<JobSettings>(&line).ok());
    let (Some(settings), [program, args @ ..]) = (settings, command) else {
        return ExitCode::from(2);
    };
    let confined = settings.sandbox.as_ref().map(|rules| sandbox::system::command(program, rules));
    let exit_reason = match confined.unwrap_or_else(|| Ok(Command::new(program))) {
        Ok(mut child) => {
            child.args(args);
            supervise(child, &settings, stdout)
                .map_err(|cause| format!("could not keep a child's output: {cause}"))
        }
        Err(cause) => Err(format!("could not enter the sandbox: {cause}")),
    };
    settings.spool.record(&exit_reason).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

fn supervise(
    mut child: Command,
    settings: &JobSettings,
    (stdout, stdout_end): (SharedPipe, PipeWriter),
) -> io::Result<ExitReason> {
    if !settings.keep_terminal {
        // Without a terminal nothing can prompt, and Ctrl-C reaches only Tribunal.
        rustix::process::setsid()?;
        child.process_group(0);
    }
    tree::adopt_orphans()?;
    let (events, received) = channel();
    let (to_child, input) = channel();
    listen_to_tribunal(&events, to_child)?;

    let mut streams = vec![(Stream::Stdout(stdout), CappedFile::create(&settings.spool.stdout())?)];
    let stderr_end = if settings.one_stream {
        stdout_end.try_clone()?
    } else {
        let (stderr, stderr_end) = io::pipe()?;
        streams.push((Stream::Stderr(stderr), CappedFile::create(&settings.spool.stderr())?));
        stderr_end
    };
    let stdin = match &settings.stdin {
        Some(file) => File::open(file)?.into(),
        None if settings.converses => {
            let (stdin, mut pipe) = io::pipe()?;
            // On a thread of its own, so that a child which does not read can still be ended.
            thread::spawn(move || {
                input
                    .iter()
                    .take_while(|bytes: &Vec<u8>| !bytes.is_empty())
                    .try_for_each(|bytes| pipe.write_all(&bytes))
            });
            stdin.into()
        }
        None => Stdio::null(),
    };
    child.env(&settings.marker, std::process::id().to_string());
    child.stdin(stdin).stdout(stdout_end).stderr(stderr_end);
    let mut logins = sandbox::Logins::lend(settings.sandbox.as_ref())?;
    let confined = settings.sandbox.as_ref().map(|rules| sandbox::system::spawn(&mut child, rules));
    let pid = match confined.unwrap_or_else(|| child.spawn()) {
        Ok(started) => Pid::from_child(&started),
        Err(cause) => {
            let program = child.get_program().display();
            return Ok(ExitReason::CannotStart(format!("{program}: {cause}")));
        }
    };
    // The command still holds the pipes' write ends.
    drop(child);

    let mut monitor = Monitor::new(received, streams.len());
    for (stream, file) in streams {
        let (events, secrets) = (events.clone(), settings.secrets.clone());
        thread::spawn(move || {
            events.send(Event::StreamClosed(pump(stream, file, &secrets, &events)))
        });
    }
    thread::spawn(move || reap(pid, &events));

    let exit_reason = monitor.until_exit(settings, || logins.keep_the_same());
    monitor.end_tree(&Tree::supervised_here(&settings.marker));
    monitor.until(Instant::now() + DRAIN, |monitor| monitor.open_streams == 0);
    monitor.spool_failure.map_or(Ok(exit_reason), Err)
}

fn listen_to_tribunal(events: &Sender<Event>, to_child: Sender<Vec<u8>>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let (on_signal, on_command) = (events.clone(), events.clone());
    thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(Event::End)));
    thread::spawn(move || {
        let mut control = io::stdin().lock();
        let mut take = |length| {
            let mut bytes = vec![0; length];
            control.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        while let Some(command) = take(1) {
            if command != [INPUT] {
                let _ = on_command.send(if command == [KILL] { Event::Kill } else { Event::End });
            } else if let Some(bytes) = take(size_of::<usize>())
                .and_then(|length| take(usize::from_le_bytes(length.try_into().ok()?)))
            {
                let _ = to_child.send(bytes);
            }
        }
        on_command.send(Event::End)
    });
    Ok(())
}

fn pump(
    mut stream: Stream,
    mut file: CappedFile,
    secrets: &Secrets,
    events: &Sender<Event>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    let mut pending = Vec::new();
    loop {
        let read = match &mut stream {
            Stream::Stdout(pipe) => pipe.read(&mut buffer, file.length(), &pending),
            Stream::Stderr(pipe) => pipe.read(&mut buffer),
        };
        let length = match read {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        pending.extend_from_slice(&buffer[..length]);
        let safe = secrets.take_redacted(&mut pending, length == 0);
        file.append(&safe)?;
        if let Stream::Stdout(_) = stream {
            // Tribunal may be dead; the spool is what counts.
            let _ = io::stdout().write_all(&safe).and_then(|()| io::stdout().flush());
        }
        if length == 0 {
            return file.finish();
        }
        let _ = events.send(Event::Output);
    }
}

fn reap(child: Pid, events: &Sender<Event>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let by_signal = || ExitReason::Signalled(status.terminating_signal().unwrap_or(0));
                let exit_reason = status.exit_status().map_or_else(by_signal, ExitReason::Exited);
                let _ = events.send(Event::ChildEnded(exit_reason));
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return drop(events.send(Event::NoChildrenLeft)),
        }
    }
}

struct Monitor {
    received: Receiver<Event>,
    last_output: Instant,
    open_streams: usize,
    spool_failure: Option<io::Error>,
    exit_reason: Option<ExitReason>,
    no_children_left: bool,
    kill_at_once: bool,
}

impl Monitor {
    fn new(received: Receiver<Event>, open_streams: usize) -> Self {
        Self {
            received,
            last_output: Instant::now(),
            open_streams,
            spool_failure: None,
            exit_reason: None,
            no_children_left: false,
            kill_at_once: false,
        }
    }

    fn until_exit(&mut self, settings: &JobSettings, mut on_tick: impl FnMut()) -> ExitReason {
        const TICK: Duration = Duration::from_millis(500);
        let mut deadline = Instant::now() + settings.timeout.duration();
        loop {
            let silent_at = settings.idle_timeout.map(|limit| self.last_output + limit.duration());
            let before = Instant::now();
            self.until(deadline.min(silent_at.unwrap_or(deadline)).min(before + TICK), |monitor| {
                monitor.exit_reason.is_some()
            });
            on_tick();
            // The machine has slept, and not every system's clock stands still for that.
            if let Some(slept) = Some(before.elapsed()).filter(|elapsed| *elapsed > TICK * 4) {
                (deadline, self.last_output) = (deadline + slept, Instant::now());
            }
            if let Some(exit_reason) = &self.exit_reason {
                return exit_reason.clone();
            }
            if Instant::now() >= deadline {
                return ExitReason::TimedOut(settings.timeout);
            }
            let silence = self.last_output.elapsed();
            if let Some(limit) = settings.idle_timeout.filter(|limit| silence >= limit.duration()) {
                return ExitReason::WentSilent(limit);
            }
        }
    }

    fn end_tree(&mut self, tree: &Tree) {
        const POLL: Duration = Duration::from_millis(20);
        // Where orphans come to the supervisor, having no children proves the tree gone with no search.
        let proven_gone = |monitor: &Self| tree::ADOPTS_ORPHANS && monitor.no_children_left;
        self.until(Instant::now() + POLL / 4, |monitor| monitor.no_children_left);
        if proven_gone(self) || !tree.signal(Signal::TERM) {
            return;
        }
        let grace_ends = Instant::now() + GRACE;
        while !self.kill_at_once && Instant::now() < grace_ends {
            self.until(Instant::now() + POLL, proven_gone);
            if proven_gone(self) || (!tree::ADOPTS_ORPHANS && tree.is_gone()) {
                return;
            }
        }
        tree.kill();
    }

    fn until(&mut self, deadline: Instant, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return };
            let Ok(event) = self.received.recv_timeout(left) else { return };
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Output => self.last_output = Instant::now(),
            Event::StreamClosed(result) => {
                self.open_streams -= 1;
                if let Err(failure) = result {
                    self.spool_failure = Some(failure);
                    self.handle(Event::End);
                }
            }
            Event::ChildEnded(exit_reason) => _ = self.exit_reason.get_or_insert(exit_reason),
            Event::NoChildrenLeft => self.no_children_left = true,
            Event::End => _ = self.exit_reason.get_or_insert(ExitReason::Stopped),
            Event::Kill => {
                self.kill_at_once = true;
                self.handle(Event::End);
            }
        }
    }
}
