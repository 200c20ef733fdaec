//! The process between Tribunal and a child.
//!
//! Its arguments are the child's command. Its stdin is the lifeline: one line of [`Orders`], then
//! orders of one byte; the end of stdin means that Tribunal has died. Its stdout repeats the child's.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tribunal_core::Span;

use crate::secrets::Secrets;
use crate::spool::CappedFile;
use crate::tree::{self, GRACE, Tree};
use crate::{Ending, Spool, sandbox};

/// The first argument that makes the binary a keeper.
pub const ARGUMENT: &str = "__keeper";
pub(crate) const END: u8 = b'e';
pub(crate) const KILL: u8 = b'k';
/// Then a length, and that many bytes for the child. None closes its stdin.
pub(crate) const INPUT: u8 = b'i';

/// How long output may stay open after the tree is gone: a process outside it can hold the pipe.
const DRAIN: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub spool: Spool,
    pub marker: String,
    pub stdin: Option<PathBuf>,
    pub converses: bool,
    pub sandbox: Option<sandbox::Rules>,
    pub one_stream: bool,
    pub keep_terminal: bool,
    pub timeout: Span,
    pub idle_timeout: Option<Span>,
    pub secrets: Secrets,
}

enum News {
    Output,
    StreamClosed(io::Result<()>),
    ChildEnded(Ending),
    NoChildrenLeft,
    End,
    Kill,
}

pub fn main(command: &[OsString]) -> ExitCode {
    let mut line = String::new();
    let orders = io::stdin()
        .lock()
        .read_line(&mut line)
        .ok()
        .and_then(|_| serde_json::from_str::<Orders>(&line).ok());
    let (Some(orders), [program, args @ ..]) = (orders, command) else { return ExitCode::from(2) };
    let ending = match sandbox::command(program, orders.sandbox.as_ref()) {
        Ok(mut child) => {
            child.args(args);
            keep(child, &orders)
                .map_err(|cause| format!("could not keep a child's output: {cause}"))
        }
        Err(cause) => Err(format!("could not enter the sandbox: {cause}")),
    };
    orders.spool.record(&ending).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

fn keep(mut child: Command, orders: &Orders) -> io::Result<Ending> {
    if !orders.keep_terminal {
        // Without a terminal nothing can prompt, and Ctrl-C reaches only Tribunal.
        rustix::process::setsid()?;
        child.process_group(0);
    }
    tree::adopt_orphans()?;
    let (news, inbox) = channel();
    let (to_child, input) = channel();
    watch_for_orders(&news, to_child)?;

    let (stdout, stdout_end) = io::pipe()?;
    let mut streams = vec![(stdout, CappedFile::create(&orders.spool.stdout())?, true)];
    let stderr_end = if orders.one_stream {
        stdout_end.try_clone()?
    } else {
        let (stderr, stderr_end) = io::pipe()?;
        streams.push((stderr, CappedFile::create(&orders.spool.stderr())?, false));
        stderr_end
    };
    let stdin = match &orders.stdin {
        Some(file) => File::open(file)?.into(),
        None if orders.converses => {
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
    child
        .env(&orders.marker, std::process::id().to_string())
        .stdin(stdin)
        .stdout(stdout_end)
        .stderr(stderr_end);
    let pid = match sandbox::spawn(&mut child, orders.sandbox.as_ref()) {
        Ok(started) => Pid::from_child(&started),
        Err(cause) => {
            return Ok(Ending::CannotStart(format!("{}: {cause}", child.get_program().display())));
        }
    };
    // The command still holds the pipes' write ends.
    drop(child);

    let mut watch = Watch::new(inbox, streams.len());
    for (stream, file, repeat) in streams {
        let (news, secrets) = (news.clone(), orders.secrets.clone());
        thread::spawn(move || {
            news.send(News::StreamClosed(pump(stream, file, repeat, &secrets, &news)))
        });
    }
    thread::spawn(move || reap(pid, &news));

    let ending = watch.until_ending(orders);
    watch.end_tree(&Tree::kept_here(&orders.marker));
    watch.until(Instant::now() + DRAIN, |watch| watch.open_streams == 0);
    watch.spool_failure.map_or(Ok(ending), Err)
}

fn watch_for_orders(news: &Sender<News>, to_child: Sender<Vec<u8>>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let (on_signal, on_order) = (news.clone(), news.clone());
    thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(News::End)));
    thread::spawn(move || {
        let mut lifeline = io::stdin().lock();
        let mut take = |length| {
            let mut bytes = vec![0; length];
            lifeline.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        while let Some(order) = take(1) {
            if order != [INPUT] {
                let _ = on_order.send(if order == [KILL] { News::Kill } else { News::End });
            } else if let Some(bytes) = take(size_of::<usize>())
                .and_then(|length| take(usize::from_le_bytes(length.try_into().ok()?)))
            {
                let _ = to_child.send(bytes);
            }
        }
        on_order.send(News::End)
    });
    Ok(())
}

fn pump(
    mut stream: impl Read,
    mut file: CappedFile,
    repeat: bool,
    secrets: &Secrets,
    news: &Sender<News>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    let mut pending = Vec::new();
    loop {
        let length = match stream.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        pending.extend_from_slice(&buffer[..length]);
        let safe = secrets.take_redacted(&mut pending, length == 0);
        file.append(&safe)?;
        if repeat {
            // Tribunal may be dead; the spool is what counts.
            let _ = io::stdout().write_all(&safe).and_then(|()| io::stdout().flush());
        }
        if length == 0 {
            return file.finish();
        }
        let _ = news.send(News::Output);
    }
}

fn reap(child: Pid, news: &Sender<News>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let by_signal = || Ending::Signalled(status.terminating_signal().unwrap_or(0));
                let _ = news.send(News::ChildEnded(
                    status.exit_status().map_or_else(by_signal, Ending::Exited),
                ));
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return drop(news.send(News::NoChildrenLeft)),
        }
    }
}

struct Watch {
    inbox: Receiver<News>,
    last_output: Instant,
    open_streams: usize,
    spool_failure: Option<io::Error>,
    ending: Option<Ending>,
    no_children_left: bool,
    kill_at_once: bool,
}

impl Watch {
    fn new(inbox: Receiver<News>, open_streams: usize) -> Self {
        Self {
            inbox,
            last_output: Instant::now(),
            open_streams,
            spool_failure: None,
            ending: None,
            no_children_left: false,
            kill_at_once: false,
        }
    }

    fn until_ending(&mut self, orders: &Orders) -> Ending {
        const TICK: Duration = Duration::from_millis(500);
        let mut deadline = Instant::now() + orders.timeout.duration();
        loop {
            let (silent_at, before) = (
                orders.idle_timeout.map(|limit| self.last_output + limit.duration()),
                Instant::now(),
            );
            self.until(deadline.min(silent_at.unwrap_or(deadline)).min(before + TICK), |watch| {
                watch.ending.is_some()
            });
            // The machine has slept, and not every system's clock stands still for that.
            if let Some(slept) = Some(before.elapsed()).filter(|elapsed| *elapsed > TICK * 4) {
                (deadline, self.last_output) = (deadline + slept, Instant::now());
            }
            if let Some(ending) = &self.ending {
                return ending.clone();
            }
            if Instant::now() >= deadline {
                return Ending::TimedOut(orders.timeout);
            }
            let silence = self.last_output.elapsed();
            if let Some(limit) = orders.idle_timeout.filter(|limit| silence >= limit.duration()) {
                return Ending::WentSilent(limit);
            }
        }
    }

    fn end_tree(&mut self, tree: &Tree) {
        const POLL: Duration = Duration::from_millis(20);
        // Where orphans come to the keeper, having no children proves the tree gone with no search.
        let proven_gone = |watch: &Self| tree::ADOPTS_ORPHANS && watch.no_children_left;
        self.until(Instant::now() + POLL / 4, |watch| watch.no_children_left);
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
            match self.inbox.recv_timeout(left) {
                Ok(news) => self.hear(news),
                Err(_) => return,
            }
        }
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Output => self.last_output = Instant::now(),
            News::StreamClosed(result) => {
                self.open_streams -= 1;
                if let Err(failure) = result {
                    self.spool_failure = Some(failure);
                    self.hear(News::End);
                }
            }
            News::ChildEnded(ending) => _ = self.ending.get_or_insert(ending),
            News::NoChildrenLeft => self.no_children_left = true,
            News::End => _ = self.ending.get_or_insert(Ending::Stopped),
            News::Kill => {
                self.kill_at_once = true;
                self.hear(News::End);
            }
        }
    }
}
