//! A list of commands with which a project runs its tests, and the gates that it makes.

use std::collections::BTreeMap;

use tribunal_core::gate::GateKind;

use super::Check;
use crate::command_line::{join, program, strs, unwrapped};
use crate::ecosystems::{ALL, facts, matches};

#[derive(Clone, Default)]
pub(crate) struct Script {
    pub env: BTreeMap<String, String>,
    pub commands: Vec<Vec<String>>,
}

impl Script {
    /// Not those that steer an installer or a coverage tool, or undo the checkout's environment.
    pub fn set(&mut self, name: &str, value: &str) {
        const LEFT_ALONE: &[&str] =
            &["{COVERAGE,PIP,TOX,UV,VIRTUALENV,XDEBUG}*", "{HOME,PATH,TMPDIR,VIRTUAL_ENV}"];
        if !matches(LEFT_ALONE, name) && !value.contains("--cov") {
            // Options add to the user's own.
            let own = if name.ends_with("OPTS") { format!("${{{name}}} ") } else { String::new() };
            self.env.insert(name.to_owned(), own + value);
        }
    }

    /// One for each command that `as_test` knows, so that none hides the next by failing. Each starts
    /// with the other commands before it, less those that the set-up or another gate stands for.
    pub fn gates(&self, as_test: impl Fn(&[String]) -> Option<String>) -> Vec<Check> {
        let (mut before, mut gates) = (Vec::new(), Vec::new());
        for words in &self.commands {
            if let Some(test) = as_test(words) {
                let command = [&before[..], &[test]].concat().join(" && ");
                gates.push(Check { env: self.env.clone(), ..Check::new(GateKind::Test, command) });
            } else if prepares(words) {
                before.push(join(words));
            }
        }
        gates.dedup();
        gates
    }

    /// Those of CI or a Makefile, if it has only one way to run tests: of several, each may be a part.
    pub fn only_gates(all: &[Self], as_test: impl Fn(&[String]) -> Option<String>) -> Vec<Check> {
        let of_the_project = |script: &Self| {
            let mut script = script.clone();
            // Other programs are there to prepare CI's machine.
            script.commands.retain(|words| {
                as_test(words).is_some() || crate::command_line::script_file(words).is_some()
            });
            Some(script.gates(&as_test)).filter(|gates| !gates.is_empty())
        };
        let mut ways = Vec::from_iter(all.iter().filter_map(of_the_project));
        ways.dedup();
        if ways.len() == 1 { ways.concat() } else { Vec::new() }
    }
}

fn prepares(words: &[String]) -> bool {
    let inner = strs(unwrapped(words));
    let mut linters = facts().flat_map(|facts| facts.linters);
    let is_linter = linters.any(|it| it.command.split(' ').next() == Some(program(&inner).0));
    let only_reports =
        words.iter().any(|it| it == "coverage") && !words.iter().any(|it| it == "run");
    !is_linter && !only_reports && !ALL.iter().any(|it| it.only_installs(&strs(words)))
}

/// `arguments` without the flags that match. Those of `with_a_value` may have it as the next word.
pub(crate) fn without_flags<'a>(
    arguments: &[&'a str],
    alone: &[&str],
    with_a_value: &[&str],
) -> Vec<&'a str> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter().copied().peekable());
    while let Some(word) = words.next() {
        let flag = word.split('=').next().filter(|it| it.starts_with('-')).unwrap_or_default();
        if matches(with_a_value, flag) {
            words.next_if(|next| flag == word && !next.starts_with('-'));
        } else if !matches(alone, flag) {
            kept.push(word);
        }
    }
    kept
}
