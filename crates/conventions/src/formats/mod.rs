//! The languages that configs are written in, each read into a JSON value.

mod calls;
mod data;
mod expressions;
pub(crate) mod opaque;
mod statements;

pub use data::{Fault, json};
pub(crate) use data::{json_or_yaml, toml, yaml};
pub use statements::Exported;
pub(crate) use statements::evaluate;

/// The `export default` or `module.exports` of JavaScript or TypeScript, which is never run.
pub fn script(text: &str) -> Result<Exported, Fault> {
    let Exported { value, mut unread } = evaluate(text, None, &mut |_| None)?;
    let value = opaque::without_opaque(&value, &mut |opaque| unread.push(opaque.warning()));
    Ok(Exported { value: value.unwrap_or_default(), unread })
}
