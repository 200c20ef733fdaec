//! Linux: Landlock enforces the rules, and namespaces add to it where the system allows them.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::LazyLock;

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::CapabilitySet;

use super::rules::{TMP, entries};
use super::{Access, PROBE, Rules, mounts};

pub const NAME: &str = "Landlock";
const NEWEST: ABI = ABI::V9;

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub fn works() -> bool {
    // The first version forbids every move between folders, which breaks builds.
    required().handle_access(AccessFs::from_all(ABI::V2)).and_then(Ruleset::create).is_ok()
}

/// Tried in a process of its own, since a namespace that turns out useless cannot be left.
pub fn has_namespaces() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let mut probe = Command::new(crate::job::own_program());
        probe.arg(PROBE).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        probe.status().is_ok_and(|status| status.success())
    });
    *WORKS
}

pub fn probe() -> ExitCode {
    let tried = mounts::gain_the_right_to_mount().and_then(|()| mounts::try_one());
    tried.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// What this system's sandbox cannot stop.
pub fn gaps() -> Vec<&'static str> {
    let stops_sockets = required().handle_access(AccessFs::ResolveUnix).is_ok();
    let stops_signals = required().scope(Scope::Signal).is_ok();
    let gaps = [
        (
            !has_namespaces(),
            "listing folders, changing a file's mode, and using the real /tmp and terminals",
        ),
        (!has_namespaces() && !stops_sockets, "sockets such as Docker's and the SSH agent's"),
        (!stops_signals, "signals to your other programs, and abstract sockets"),
    ];
    gaps.into_iter().filter_map(|(is_open, gap)| is_open.then_some(gap)).collect()
}

/// To be called while the process has one thread.
pub fn command(program: &OsStr, rules: &Rules) -> io::Result<Command> {
    if rules.has_mounts() {
        mounts::gain_the_right_to_mount()?;
    }
    Ok(Command::new(program))
}

/// All of it binds a thread and its children, so the supervisor's other threads can still spool.
pub fn spawn(command: &mut Command, rules: &Rules) -> io::Result<Child> {
    let confined = || {
        if rules.only_loopback {
            mounts::leave_the_network()?;
        }
        if let Some(own_tmp) = &rules.own_tmp {
            command.current_dir(std::env::current_dir()?);
            mounts::show_only_what_is_open(rules, own_tmp.as_ref())?;
        }
        drop_powers()?;
        restrict(rules).map_err(io::Error::other)?;
        command.spawn()
    };
    std::thread::scope(|scope| scope.spawn(confined).join())
        .unwrap_or_else(|_| Err(io::Error::other("the sandbox failed")))
}

/// Root keeps what a container would. With more, it could read other processes' variables.
fn drop_powers() -> io::Result<()> {
    use CapabilitySet as Can;
    let kept = Can::CHOWN | Can::DAC_OVERRIDE | Can::FOWNER | Can::FSETID | Can::KILL;
    let kept = kept | Can::SETGID | Can::SETUID | Can::NET_BIND_SERVICE;
    let mut sets = rustix::thread::capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

fn restrict(rules: &Rules) -> Result<(), RulesetError> {
    let (all, read) = (AccessFs::from_all(NEWEST), AccessFs::from_read(NEWEST));
    let (mut readable, mut writable) = (Vec::new(), Vec::new());
    let root = PathBuf::from("/");
    for (path, access) in [(&root, &Access::Read)].into_iter().chain(&rules.paths) {
        match access {
            Access::Closed => {}
            Access::Read => whole_parts_of(path, rules, &mut readable),
            Access::Write => writable.push(path.as_path()),
        }
    }
    // The real one has the sockets of tmux and of the SSH agent.
    let shared_tmp = Vec::from_iter(writable.extract_if(.., |path| *path == Path::new(TMP)));
    writable.extend(rules.own_tmp.iter().map(|_| Path::new(TMP)));
    let ruleset =
        Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?.create()?;
    ruleset
        // Tools list the folders above theirs, and a right to those holds for all below.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(shared_tmp, all & !AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(writable, all))?
        .restrict_self()
        .map(drop)
}

/// Landlock can only allow, so a folder with something closed in it is opened entry by entry.
fn whole_parts_of(path: &Path, rules: &Rules, parts: &mut Vec<PathBuf>) {
    let mut below = rules.paths.range(path.to_owned()..).take_while(|(it, _)| it.starts_with(path));
    if !below.any(|(_, access)| *access == Access::Closed) {
        return parts.push(path.to_owned());
    }
    for entry in entries(path).filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())) {
        if !rules.paths.contains_key(&entry.path()) {
            whole_parts_of(&entry.path(), rules, parts);
        }
    }
}
