//! Finding every process that a child started, whatever group or session it moved to.

use std::collections::HashSet;
use std::io;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

/// Between SIGTERM and SIGKILL. Codex takes two seconds to end its own children.
pub const GRACE: Duration = Duration::from_secs(3);
pub const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");

/// The processes that carry a marker in their environment, and all their descendants.
/// The marker's value is their supervisor's id.
pub struct Tree {
    marker: String,
    /// Those that a supervisor started, which still hold an orphan that has cleared its environment.
    sessions: HashSet<i32>,
    supervisor: Option<i32>,
}

struct Process {
    pid: i32,
    parent: i32,
    session: i32,
    marked_by: Option<i32>,
}

impl Tree {
    pub fn marked(marker: &str) -> Self {
        let marker = format!("{marker}=");
        let supervisors_session = |process: Process| {
            process.marked_by.filter(|supervisor| *supervisor == process.session)
        };
        let sessions = processes(&marker).into_iter().filter_map(supervisors_session).collect();
        Self { marker, sessions, supervisor: None }
    }

    /// Also the descendants of this process, which finds those that cleared their environment.
    pub fn supervised_here(marker: &str) -> Self {
        let supervisor = Some(rustix::process::getpid().as_raw_pid());
        Self { marker: format!("{marker}="), sessions: HashSet::new(), supervisor }
    }

    /// False when there was nobody to signal.
    pub fn signal(&self, signal: Signal) -> bool {
        let members = self.members();
        for pid in members.iter().filter_map(|&pid| Pid::from_raw(pid)) {
            // It may have exited since the listing.
            let _ = rustix::process::kill_process(pid, signal);
        }
        !members.is_empty()
    }

    pub fn is_gone(&self) -> bool {
        self.members().is_empty()
    }

    /// Repeats, because a member can fork between the listing and the signal.
    pub fn kill(&self) {
        let give_up = Instant::now() + GRACE;
        while self.signal(Signal::KILL) && Instant::now() < give_up {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn members(&self) -> Vec<i32> {
        let all = processes(&self.marker);
        let is_ours = |process: &&Process| {
            process.marked_by.is_some() || self.sessions.contains(&process.session)
        };
        let marked = all.iter().filter(is_ours).map(|process| process.pid);
        let mut members: HashSet<i32> = marked.chain(self.supervisor).collect();
        loop {
            let before = members.len();
            for process in &all {
                if members.contains(&process.parent) {
                    members.insert(process.pid);
                }
            }
            if members.len() == before {
                return members.into_iter().filter(|&pid| Some(pid) != self.supervisor).collect();
            }
        }
    }
}

/// Makes this process the parent of every orphan below it, where the system can.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

#[cfg(target_os = "linux")]
fn processes(marker: &str) -> Vec<Process> {
    let read = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name, in parentheses, may hold anything; state, parent, group and session follow it.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
        let session = fields.nth(1)?.parse().ok()?;
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let value = environment
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(marker.as_bytes()));
        let marked_by = value.and_then(|value| str::from_utf8(value).ok()?.parse().ok());
        (state != "Z").then_some(Process { pid, parent, session, marked_by })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes(marker: &str) -> Vec<Process> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-axEww", "-o", "pid=,ppid=,state=,command="]).stdout(std::process::Stdio::piped());
    let Ok(ps) = ps.spawn() else { return Vec::new() };
    let lister = Pid::from_child(&ps).as_raw_pid();
    let listing = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        let (pid, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let alive = !fields.next()?.starts_with('Z') && pid != lister;
        let session = rustix::process::getsid(Some(Pid::from_raw(pid)?)).map_or(0, Pid::as_raw_pid);
        let marked_by = fields.find_map(|field| field.strip_prefix(marker)?.parse().ok());
        alive.then_some(Process { pid, parent, session, marked_by })
    };
    String::from_utf8_lossy(&listing).lines().filter_map(read).collect()
}
