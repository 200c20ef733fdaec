//! The commands of a gate's line, run in one shell so that a failing one does not hide the next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tribunal_process::ExitReason;

use crate::command_line::{commands, joined_by_and, only_assigns, only_command, quote, strs};
use crate::ecosystems::{ALL, ScriptLine};
use crate::runner::{Chosen, Instrumented, instrument};
use crate::secret_scan::mask;
use crate::{pattern, read_text};

/// Scripts may call each other in a circle.
const DEEPEST: usize = 5;
const MOST_COMMANDS: usize = 200;

pub(crate) struct Sequence {
    pub commands: Vec<Planned>,
    /// For `sh -c`.
    pub script: String,
    /// Holds a file for each command that has begun, with its exit code once it has ended.
    marks: PathBuf,
}

pub(crate) struct Planned {
    /// As the project wrote it.
    pub text: String,
    pub run: Instrumented,
}

/// What became of a command.
pub(crate) struct Ran<'a> {
    /// Nothing where it is the gate as a whole.
    pub text: Option<&'a str>,
    pub must_report: bool,
    /// Nothing if it never began.
    pub ending: Option<ExitReason>,
    pub output: &'a str,
    /// Nothing if it lasted to the end.
    pub until: Option<SystemTime>,
}

pub(crate) struct Planner<'a> {
    pub scratch: &'a Path,
    /// Whether runners are asked for their results.
    pub is_test: bool,
    pub chosen: Option<&'a Chosen<'a>>,
}

impl Planner<'_> {
    /// The line as one command.
    pub fn whole(&self, line: &str) -> Sequence {
        let planned = Planned { text: line.to_owned(), run: Instrumented::default() };
        Sequence { commands: vec![planned], script: line.to_owned(), marks: PathBuf::new() }
    }

    /// The line as written, or with the commands of `npm test` and its like in their place. With it
    /// comes whether that would be more commands.
    pub fn choose(&self, line: &str, dir: &Path, spell_out: bool) -> (Sequence, bool) {
        let [written, spelled] = [0, DEEPEST].map(|depth| self.plan(line, dir, depth));
        let reached =
            |it: &Sequence| it.commands.iter().filter(|it| it.run.needs_arguments).count();
        // Arguments reach only the last command of a script.
        if spell_out || reached(&spelled) > reached(&written) {
            return (spelled, false);
        }
        let hides_commands = spelled.commands.len() > written.commands.len();
        (written, hides_commands)
    }

    /// Whether one of these is the text of a command in the line, or in its scripts.
    pub fn has_one_of(&self, texts: &BTreeSet<&str>, line: &str, dir: &Path) -> bool {
        let mut all = [0, DEEPEST].into_iter().flat_map(|it| self.plan(line, dir, it).commands);
        all.any(|command| texts.contains(mask(&command.text).as_str()))
    }

    fn plan(&self, line: &str, dir: &Path, depth: usize) -> Sequence {
        let marks = self.scratch.join("command-");
        let mut commands = Vec::new();
        let body = self.shell(line, dir, depth, &mut commands);
        let script = match &commands[..] {
            [only] if depth == 0 => only.run.command.clone(),
            _ => {
                let functions = include_str!("sequence.sh");
                format!("tribunal_marks={}\n{functions}{body}", quote(&marks.to_string_lossy()))
            }
        };
        Sequence { commands, script, marks }
    }

    /// The text for one shell.
    fn shell(&self, line: &str, dir: &Path, depth: usize, all: &mut Vec<Planned>) -> String {
        let (parts, mut dir, mut script) = (joined_by_and(line), dir.to_owned(), String::new());
        for (at, &part) in parts.iter().enumerate() {
            let may_spell = depth > 0 && all.len() < MOST_COMMANDS;
            if let Some(lines) = may_spell.then(|| lines_of(part, &dir)).flatten() {
                for ScriptLine { variables, programs, line } in lines {
                    let first = all.len();
                    let body = self.shell(&line, &dir, depth - 1, all);
                    let set = variables.iter().map(|it| format!("export {}\n", quote(it)));
                    let programs = programs.map(|it| quote(&it.to_string_lossy()));
                    let set = set.chain(programs.map(|it| format!("PATH={it}:$PATH\n")));
                    let numbers = String::from_iter((first..all.len()).map(|it| format!(" {it}")));
                    script += &format!(
                        "(\n{}{body})\ntribunal_end $?{numbers}\n",
                        String::from_iter(set)
                    );
                }
                continue;
            }
            let number = all.len();
            let run = match self.is_test {
                true => instrument(part, &dir, &self.scratch.join(number.to_string()), self.chosen),
                false => Instrumented { command: part.to_owned(), ..Instrumented::default() },
            };
            script += &format!("tribunal_begin {number}\n{{ {}\n}}", run.command);
            // The last one stands alone, so that `set -e` holds in it as it would have.
            script += &match (at + 1 == parts.len(), stops_the_rest(part)) {
                (true, _) => "\n".to_owned(),
                (false, true) => format!(" || exit\ntribunal_end 0 {number}\n"),
                (false, false) => {
                    format!(" && tribunal_end 0 {number} || tribunal_end $? {number}\n")
                }
            };
            if let Some(["cd", to]) = commands(part).first().map(|it| strs(it)).as_deref() {
                dir.push(to);
            }
            all.push(Planned { text: part.to_owned(), run });
        }
        script
    }
}

fn lines_of(command: &str, dir: &Path) -> Option<Vec<ScriptLine>> {
    let (variables, words) = only_command(command)?;
    let mut lines = ALL.iter().find_map(|it| it.spelled_out(&strs(&words), dir))?;
    lines.iter_mut().for_each(|line| line.variables.extend(variables.clone()));
    Some(lines)
}

/// What follows a condition, or a change to the shell's state, relies on it.
fn stops_the_rest(command: &str) -> bool {
    let first = pattern!(
        r"^(! +)?(\.|\[\[?|cd|command|eval|export|hash|popd|pushd|set|source|test|type|ulimit|umask|unset|which)(\s|$)"
    );
    first.is_match(command) || only_assigns(command)
}

impl Sequence {
    /// `output` and `ending` are those of the whole script.
    pub fn ran<'a>(&'a self, output: &'a str, ending: &ExitReason) -> Vec<Ran<'a>> {
        let mark = |number: usize| format!("{}{number}", self.marks.display());
        if self.commands.len() == 1 || !Path::new(&mark(0)).exists() {
            let must_report = self.commands.iter().any(|it| it.run.must_report);
            let ending = Some(ending.clone());
            return vec![Ran { text: None, must_report, ending, output, until: None }];
        }
        let scratch = self.marks.parent().and_then(Path::file_name).unwrap_or_default();
        let heading = format!("[tribunal-command {}/command-", scratch.display());
        let outputs = Vec::from_iter(output.split(&heading).filter_map(|it| it.split_once(']')));
        let ran = |(number, planned): (usize, &'a Planned)| {
            let file = PathBuf::from(mark(number));
            let code = read_text(&file).trim().parse().ok();
            let own = outputs.iter().find(|(heading, _)| heading.parse() == Ok(number));
            Ran {
                text: Some(&planned.text),
                must_report: planned.run.must_report,
                ending: file.exists().then(|| code.map_or(ending.clone(), ExitReason::Exited)),
                output: own.map_or("", |(_, output)| output),
                until: code.and_then(|_| file.metadata().ok()?.modified().ok()),
            }
        };
        self.commands.iter().enumerate().map(ran).collect()
    }
}
