//! Roles, skills, rules and routing, and the commands around them.

mod files;
mod new;
mod roles;
mod routing;
mod sync;
mod turns;

use serde_json::Value;
use tribunal_testkit::World;

#[track_caller]
fn ask(world: &World, arguments: &[&str]) -> Value {
    world.tribunal(&[arguments, &["--json"]].concat()).expect(0).json()
}

/// The stderr of a command that must be refused.
#[track_caller]
fn refusal(world: &World, arguments: &[&str]) -> String {
    world.tribunal(arguments).expect(2).stderr
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// The ways in which Windows and editors save one text.
fn as_people_save(text: &str) -> [Vec<u8>; 5] {
    let crlf = text.replace('\n', "\r\n");
    [
        format!("\u{feff}{text}").into_bytes(),
        format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        crlf.into_bytes(),
        text.trim_end().into(),
        text.replace('\n', "  \n").into_bytes(),
    ]
}
