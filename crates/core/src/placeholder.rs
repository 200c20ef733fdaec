//! What stands in an agent's file for something that must not enter the user's repository. A tree
//! that adds one is never verified.

const START: &str = concat!("[Tribunal", " took out ");

/// `what` is such as "a private key".
pub fn placeholder(what: &str) -> String {
    format!("{START}{what}]")
}

/// What the first placeholder in a line stands for.
pub fn taken_out(line: &str) -> Option<&str> {
    Some(line.split_once(START)?.1.split_once(']')?.0).filter(|what| what.len() < 200)
}
