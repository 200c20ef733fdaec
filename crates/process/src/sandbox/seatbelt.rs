//! macOS: the rules as a Seatbelt profile, in which the last line that fits counts.

use std::ffi::OsStr;
use std::io;
use std::process::{Child, Command, ExitCode};

use super::{Access, Rules};

pub const NAME: &str = "Seatbelt (untested)";

const START: &str = "(version 1)(allow default)(deny file-write*)(allow file-write* (subpath \"/dev/fd\"))\
    (deny signal)(allow signal (target same-sandbox))(deny network-outbound (remote unix-socket))";
const ONLY_LOOPBACK: &str =
    "(deny network-outbound (remote ip))(allow network-outbound (remote ip \"localhost:*\"))";
/// Tools list the folders above theirs.
const END: &str = "(allow file-read* (vnode-type DIRECTORY) (vnode-type SYMLINK))";

pub fn works() -> bool {
    command(OsStr::new("/usr/bin/true"), &Rules::default())
        .and_then(|mut command| command.output())
        .is_ok_and(|output| output.status.success())
}

pub fn has_namespaces() -> bool {
    false
}

pub fn probe() -> ExitCode {
    ExitCode::FAILURE
}

pub fn gaps() -> Vec<&'static str> {
    vec!["listing folders, and using the real /tmp and terminals"]
}

pub fn command(program: &OsStr, rules: &Rules) -> io::Result<Command> {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = START.to_owned() + if rules.only_loopback { ONLY_LOOPBACK } else { "" };
    for (at, (path, access)) in rules.paths.iter().enumerate() {
        // As parameters, so that no path is read as part of the profile.
        let below = format!("(subpath (param \"P{at}\"))");
        profile += &match access {
            Access::Closed => format!("(deny file-read* {below})"),
            Access::Read => format!("(allow file-read* {below})"),
            Access::Write => format!(
                "(allow file-read* file-write* {below})\
                 (allow network-outbound (remote unix-socket {below}))"
            ),
        };
        command
            .arg("-D")
            .arg([OsStr::new(&format!("P{at}=")), path.as_os_str()].join(OsStr::new("")));
    }
    command.arg("-p").arg(profile + END).arg(program);
    Ok(command)
}

pub fn spawn(command: &mut Command, _: &Rules) -> io::Result<Child> {
    command.spawn()
}
