//! The parts that no command shows directly: the lines for a prompt, and a script's export.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use tribunal_conventions::{Files, brief, formats};

struct Tree<'a> {
    files: &'a [(&'a str, &'a str)],
    asked: RefCell<HashSet<PathBuf>>,
}

impl Files for Tree<'_> {
    fn read(&self, path: &Path) -> tribunal_core::Result<Option<String>> {
        assert!(self.asked.borrow_mut().insert(path.into()), "{path:?} was read twice");
        assert!(path.starts_with("/root") && !path.to_string_lossy().contains("/.."), "{path:?}");
        let found = self.files.iter().find(|(name, _)| Path::new("/root").join(name) == path);
        Ok(found.map(|(_, text)| (*text).to_owned()))
    }
}

fn lines(files: &[(&str, &str)], paths: &[&str]) -> Vec<String> {
    let paths: Vec<String> = paths.iter().map(|path| (*path).to_owned()).collect();
    brief(&Tree { files, asked: RefCell::default() }, Path::new("/root"), "", &paths)
}

#[test]
fn a_brief_groups_files_and_holds_only_what_is_set_for_their_type() {
    let files = [
        (
            "tsconfig.json",
            r#"{"extends": "../x", "compilerOptions": {"outDir": "out", "strict": true}}"#,
        ),
        (".eslintrc", r#"{"rules": {"semi": [2, "never"], "curly": "off"}}"#),
        ("rustfmt.toml", "max_width = 90"),
        (".editorconfig", "[*.md]\nindent_size = 4"),
    ];
    let expected = [
        "TypeScript (a.ts, b/c.ts): strict=true",
        "ESLint (a.ts, b/c.ts): semi=[error, never]",
        "EditorConfig (d.md): indent_size=4",
    ];
    assert_eq!(lines(&files, &["a.ts", "b/c.ts", "d.md"]), expected);
    assert_eq!(lines(&files[2..], &[]), ["rustfmt: max_width=90"]);
    assert!(lines(&files, &["a.py"]).is_empty());
}

#[test]
fn a_brief_stays_short_for_many_files_and_long_configs() {
    let rules: String = (0..200).map(|n| format!("'rule-{n}': 2,")).collect();
    let eslint = format!("export default [{{rules: {{{rules}}}}}]");
    let sections: String = (0..30).map(|n| format!("[d{n}/*]\nindent_size = {n}\n")).collect();
    let paths: Vec<String> = (0..2000).map(|n| format!("d{}/é{n}.ts", n % 50)).collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let lines = lines(&[("eslint.config.js", &eslint), (".editorconfig", &sections)], &paths);
    assert!(lines.join("\n").len() <= 1500);
    assert!(lines[0].starts_with("ESLint (d0/é0.ts and 1999 more): rule-0=error; "), "{lines:?}");
    assert!(lines[0].ends_with('…') && lines[10].contains("other settings"), "{lines:?}");
}

#[test]
fn a_script_gives_what_is_written_out_and_says_the_rest() {
    let exported = formats::script("export default {a: [-1_000, `b`],\nc: d(), ...e}").unwrap();
    assert_eq!(exported.value, json!({"a": [-1000, "b"]}));
    let unread =
        ["d()", "e"].map(|code| format!("line 2: `{code}` cannot be read without running it"));
    assert_eq!(exported.unread, unread);
    assert_eq!(formats::script("\nexport default {a: }").unwrap_err().line, Some(2));
}

#[test]
fn the_deepest_values_fit_on_the_stack_of_a_thread() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    assert!(lines(&[("biome.json", &nested(500))], &[]).len() == 1);
    assert!(formats::script(&format!("export default {}", nested(60))).is_ok());
    assert!(formats::json(&nested(9000)).is_err());
}
