//! A recipe as the keys of a project's configuration.

use tribunal_core::gate::{Checks, Gate, Install};

/// What `init` has found out about the project's tests.
pub struct Recipe<'a> {
    pub checks: &'a Checks,
    /// If not, it is written as a comment, since a recipe in the configuration ends the search for one.
    pub works: bool,
    /// The configuration has a `setup` already.
    pub has_setup: bool,
}

const WORKS: &str = "# These commands work on this project. Edit them freely; without them, Tribunal works them out.\n";
const FOLLOWS: &str =
    "# The set-up follows the project's own files. To fix it as it is today, remove the mark.\n";
const FAILS: &str = "# These commands do not work yet. Correct them and remove the marks, or let `tribunal run` work them out.\n";
const NONE: &str = "# No test command was found. Name yours, or no run can end verified:\n# [[gates]]\n# name = \"test\"\n# command = \"make test\"\n";

impl Recipe<'_> {
    /// The key `setup`, which must stand before any table.
    pub(super) fn setup(&self) -> String {
        let in_its_folder = |Install { command, dir }: &Install| match dir.as_str() {
            "" if self.checks.installs.len() == 1 || !command.contains("||") => command.clone(),
            "" => format!("({command})"),
            dir => format!("(cd {} && {command})", shlex::try_quote(dir).unwrap_or_default()),
        };
        if self.has_setup || self.checks.installs.is_empty() || !self.checks.has_tests() {
            return String::new();
        }
        let command = Vec::from_iter(self.checks.installs.iter().map(in_its_folder)).join(" && ");
        let line = format!("setup = {}\n", toml::Value::from(command));
        match self.checks.declared_setup {
            true => format!("{FOLLOWS}# {line}"),
            false => self.marked(line),
        }
    }

    pub(super) fn gates(&self) -> String {
        if !self.checks.has_tests() {
            return NONE.to_owned();
        }
        let tables = Vec::from_iter(self.checks.gates.iter().map(|gate| self.marked(table(gate))));
        [if self.works { WORKS } else { FAILS }, &tables.join("\n")].concat()
    }

    fn marked(&self, text: String) -> String {
        if self.works { text } else { text.lines().map(|line| format!("# {line}\n")).collect() }
    }
}

fn table(gate: &Gate) -> String {
    let keys = [
        ("name", &*gate.name),
        ("kind", gate.kind.name()),
        ("command", &gate.command),
        ("dir", &gate.dir),
    ];
    let keys = keys
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key, toml::Value::from(value)));
    let env = (!gate.env.is_empty()).then(|| ("env", toml::Value::from(gate.env.clone())));
    keys.chain(env)
        .fold("[[gates]]\n".to_owned(), |text, (key, value)| format!("{text}{key} = {value}\n"))
}
