//! As much of a shell command as can be understood without running it.

use std::path::Path;

use tree_sitter::{Node, Parser, Tree};
use tribunal_core::gate::file_name;

use crate::ecosystems::{ALL, Script, listing, runners};

/// Recovering from syntax errors takes the parser more than linear time.
const LONGEST_LINE: usize = 16 * 1024;

pub fn strs(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

/// As a person would type them. Patterns for files stay for the shell to fill in.
pub fn join(words: &[impl AsRef<str>]) -> String {
    let typed = |word: &str| match crate::pattern!(r"^[\w@%+=:,./*-]+$").is_match(word) {
        true => word.to_owned(),
        false => quote(word),
    };
    Vec::from_iter(words.iter().map(|word| typed(word.as_ref()))).join(" ")
}

/// The name of a command's program, and its arguments.
pub fn program<'a>(words: &'a [&'a str]) -> (&'a str, &'a [&'a str]) {
    words.split_first().map_or(("", &[]), |(first, rest)| (file_name(first), rest))
}

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// The words of each command, less assignments and redirections. It ends where only a shell could tell.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    each_command(line).into_iter().map_while(|words| words).collect()
}

/// Nothing stands for a command whose program only a shell could tell. A block such as `if` counts
/// as a command, and those inside it follow.
pub fn each_command(line: &str) -> Vec<Option<Vec<String>>> {
    let Some(tree) = parse(line) else { return vec![None] };
    let mut nodes = Vec::new();
    for node in top_level(&tree) {
        if node.is_error() {
            // It may be the rest of the command before it.
            nodes.pop();
        }
        if node.is_named() && !matches!(node.kind(), "comment" | "file_redirect") {
            nodes.push(node);
        }
        if node.kind().ends_with("_statement") {
            nodes.extend(flatten(node, |kind| kind != "command"));
        }
    }
    nodes
        .into_iter()
        .map(|node| words(line, node).filter(|words| is_literal(words)).map(without_assignments))
        .collect()
}

/// The words of the command that appended arguments would reach, if they would reach one.
pub fn last_command(line: &str) -> Option<Vec<String>> {
    let tree = parse(line)?;
    let mut nodes = top_level(&tree);
    let last = nodes.pop().filter(|last| last.kind() == "command")?;
    let is_plain = nodes.last().is_none_or(|before| !before.kind().starts_with('|'))
        && !line[last.byte_range()].contains("$(");
    words(line, last).filter(|_| is_plain).map(without_assignments)
}

/// The text on each side of every `&&` that is outside quotes and blocks.
pub fn split_at_and(line: &str) -> Vec<&str> {
    let (tree, mut parts, mut start) = (parse(line), Vec::new(), 0);
    for and in tree.iter().flat_map(top_level).filter(|node| node.kind() == "&&") {
        parts.push(line[start..and.start_byte()].trim());
        start = and.end_byte();
    }
    parts.push(line[start..].trim());
    parts
}

/// The commands of a line in which nothing but `&&` joins them; else the line.
pub fn joined_by_and(line: &str) -> Vec<&str> {
    let split = || {
        let tree = parse(line).filter(|tree| !tree.root_node().has_error())?;
        let (root, nodes) = (tree.root_node(), top_level(&tree));
        let is_plain = |node: &Node| !matches!(node.kind(), "||" | "&" | ";" | "heredoc_redirect");
        let statements = root.named_children(&mut root.walk()).filter(|it| !it.is_extra()).count();
        let nodes = Vec::from_iter(nodes.into_iter().filter(|node| !node.is_extra()));
        (statements == 1 && nodes.iter().all(is_plain)).then_some(())?;
        let text = |part: &[Node]| line.get(part.first()?.start_byte()..part.last()?.end_byte());
        nodes.split(|node| node.kind() == "&&").map(text).collect::<Option<Vec<_>>>()
    };
    split().filter(|parts| parts.len() > 1).unwrap_or(vec![line.trim()])
}

/// The assignments and the words of a line that is one command, with nothing to expand.
pub fn only_command(line: &str) -> Option<(Vec<String>, Vec<String>)> {
    let tree = parse(line).filter(|_| !line.contains(['$', '`']))?;
    let [node] = top_level(&tree)[..] else { return None };
    let mut words = words(line, node).filter(|_| node.kind() == "command")?;
    let rest = words.split_off(words.iter().position(|word| !word.contains('='))?);
    Some((words, rest))
}

pub fn only_assigns(line: &str) -> bool {
    let assigns = |node: &Node| node.kind().starts_with("variable_assignment");
    parse(line).is_some_and(|tree| top_level(&tree).iter().all(assigns))
}

fn parse(line: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar passes whole code points to C's `isdigit`, which reads out of bounds for large ones.
    let ascii = Vec::from_iter(line.bytes().map(|byte| if byte.is_ascii() { byte } else { b'_' }));
    (line.len() <= LONGEST_LINE).then(|| parser.parse(ascii, None))?
}

/// The commands and blocks, with the operators, redirections and comments between them.
fn top_level(tree: &Tree) -> Vec<Node<'_>> {
    flatten(tree.root_node(), |kind| {
        matches!(kind, "program" | "list" | "pipeline" | "redirected_statement")
    })
}

/// In order, with each node of a kind that `is_opened` replaced by its children.
fn flatten(root: Node<'_>, is_opened: fn(&str) -> bool) -> Vec<Node<'_>> {
    let (mut nodes, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop() {
        if is_opened(node.kind()) {
            waiting.extend(Vec::from_iter(node.children(&mut node.walk())).into_iter().rev());
        } else {
            nodes.push(node);
        }
    }
    nodes
}

fn words(line: &str, node: Node) -> Option<Vec<String>> {
    // shlex would make an empty word of a continued line.
    shlex::split(&line.get(node.byte_range())?.replace("\\\n", "")).filter(|_| !node.has_error())
}

fn is_literal(words: &[String]) -> bool {
    let program = words.iter().find(|word| !word.contains('=') || word.starts_with("PATH="));
    program.is_some_and(|it| !it.contains(['=', '$', '`', '(', '{', '~', '*', '#', '<', '>']))
}

fn without_assignments(words: Vec<String>) -> Vec<String> {
    words.into_iter().skip_while(|word| word.contains('=')).collect()
}

/// A command without what only launches it, such as `npx`, `uv run` and `python -m`.
pub fn unwrapped(words: &[String]) -> &[String] {
    // After any other option with a value, the value is taken for the program, and matches none.
    const WITH_A_VALUE: &[&str] =
        &["--extra", "--from", "--group", "--only-group", "--python", "--source", "--with"];
    let is_wrapper = |word: &str| {
        matches!(word, "env" | "exec" | "run" | "x") || listing(|it| it.launchers, word).is_some()
    };
    let mut rest = words;
    while let [first, after @ ..] = rest
        && is_wrapper(first)
        && !runners().any(|runner| runner.is_started_by(&strs(rest)))
    {
        rest = after;
        while let [option, after @ ..] = rest
            && (option.starts_with('-') || option.contains('='))
        {
            rest = if WITH_A_VALUE.contains(&option.as_str()) {
                after.get(1..).unwrap_or(after)
            } else {
                after
            };
        }
    }
    rest
}

/// What `npm test` and its like would run in a folder.
pub fn script_of(words: &[String], dir: &Path) -> Option<Script> {
    ALL.iter().find_map(|ecosystem| ecosystem.script(&strs(words), dir))
}

/// The file that a command runs: the program itself, or what an interpreter is given.
pub fn script_file(words: &[String]) -> Option<&str> {
    let is_interpreter = |program: &str| {
        matches!(program, "bash" | "perl" | "sh")
            || listing(|it| it.interpreters, program).is_some()
    };
    let file = match words {
        [program, ..] if program.contains('/') && !program.starts_with('/') => program,
        [program, file, ..] if is_interpreter(program) && !file.starts_with(['-', '/']) => file,
        _ => return None,
    };
    Some(file.trim_start_matches("./"))
        .filter(|file| !file.contains(['$', '*', '~']) && !file.starts_with(".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_named_only_when_it_is_certain() {
        assert_eq!(
            commands("A=1 make 'my test'>log && b; $C; d"),
            [vec!["make", "my test"], vec!["b"]]
        );
        for unsure in ["$RUNNER x", "(cd a; b)", "PATH=bin tool", "grep 'a c", "A=1"] {
            assert_eq!(commands(unsure).len(), 0, "{unsure}");
        }
        assert_eq!(last_command("tsc && CI=1 jest -i").unwrap(), ["jest", "-i"]);
        assert_eq!(last_command("jest | tee log"), None);
    }

    #[test]
    fn an_operator_in_quotes_belongs_to_its_word() {
        let line = r#"echo "a && b" 'c;d'&&pytest -k 'x|y > é'"#;
        assert_eq!(commands(line), [["echo", "a && b", "c;d"], ["pytest", "-k", "x|y > é"]]);
        assert_eq!(last_command(line).unwrap(), ["pytest", "-k", "x|y > é"]);
        assert_eq!(split_at_and(line), [r#"echo "a && b" 'c;d'"#, "pytest -k 'x|y > é'"]);
        assert_eq!(
            split_at_and("(a && b) && c >log && d $(e && f)"),
            ["(a && b)", "c >log", "d $(e && f)"]
        );
    }

    #[test]
    fn a_line_is_taken_apart_only_where_and_alone_joins_it() {
        assert_eq!(
            joined_by_and("A=$(a && b) && c | d >é \\\n && # why\n (e; f) 2>&1"),
            ["A=$(a && b)", "c | d >é", "(e; f) 2>&1"]
        );
        for line in ["a && b || c", "a; b && c", "a && b &", "a && b\nc", "a && 'b", "a", ""] {
            assert_eq!(joined_by_and(line), [line]);
        }
        assert!(only_assigns("A=$(a) B=2") && !only_assigns("A=1 b"));
    }

    #[test]
    fn commands_are_read_as_a_shell_reads_them() {
        for (line, expected) in [
            ("a -x 2>&1 | b", "a -x, b"),
            ("# a; b\nc \\\n  -x # d && e", "c -x"),
            ("a <<END\nb\nEND", "a"),
            ("a & b || c;", "a, b, c"),
            ("export A=1; [ -f a ] && b", "export A=1, [ -f a ], b"),
            (
                "for f in *.sh\ndo\n  sh test.sh\ndone\nb",
                "for f in *.sh do sh test.sh done, sh test.sh, b",
            ),
            (
                "pytest {toxinidir}/tests {env:MORE:} --cov={envsitepackagesdir}/a",
                "pytest {toxinidir}/tests {env:MORE:} --cov={envsitepackagesdir}/a",
            ),
            ("cargo clippy && cargo test ${{ matrix.flags }}", "cargo clippy"),
            ("echo {\u{10ffff}", "echo {\u{10ffff}"),
        ] {
            assert_eq!(
                Vec::from_iter(commands(line).iter().map(|it| it.join(" "))).join(", "),
                expected,
                "{line}"
            );
        }
        for line in [
            "a || jest",
            "a | jest",
            "jest >log",
            "jest # a",
            "jest &",
            "jest;",
            "(jest -i)",
            "jest 'a",
        ] {
            assert_eq!(last_command(line), None, "{line}");
        }
    }
}
