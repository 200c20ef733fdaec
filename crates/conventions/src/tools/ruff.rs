//! Ruff's settings, from the nearest config and what it extends.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::reader::Reader;
use crate::settings::{Settings, except, merge};
use crate::store::{Config, Store};
use crate::target::{Target, normalise};

const NAMES: &[&str] = &[".ruff.toml", "ruff.toml", "pyproject.toml#/tool/ruff"];
/// These adjust the inherited selection of rules, until a config has a `select` of its own.
const ADJUSTMENTS: [&str; 3] = ["ignore", "extend-select", "extend-ignore"];

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let config = reader.nearest(&target.folder, NAMES)?;
    Some(with_base(reader, config))
}

fn with_base(reader: &mut Reader, config: Rc<Config>) -> Settings {
    let own = &config.value;
    let base = own["extend"].as_str().and_then(|name| {
        reader.follow(&config, name, locate, |reader, base| {
            let base = match base.path.ends_with("pyproject.toml") {
                true => Rc::new(base.part("/tool/ruff")?),
                false => base,
            };
            Some(with_base(reader, base))
        })?
    });
    let mut settings = base.unwrap_or_default();
    if own["select"].is_array() || own["lint"]["select"].is_array() {
        let is_kept =
            |key: &String, _: &mut Value| key != "select" && !ADJUSTMENTS.contains(&&**key);
        settings.retain(is_kept);
        if let Some(Value::Object(lint)) = settings.get_mut("lint") {
            lint.retain(is_kept);
        }
    }
    let accumulates = |key: &str| key.starts_with("extend-") || ADJUSTMENTS.contains(&key);
    merge(&mut settings, except(own, &["extend"]), accumulates);
    settings
}

fn locate(_: &mut Store, from: &Path, name: &str) -> Option<PathBuf> {
    Some(normalise(&from.join(name)))
}
