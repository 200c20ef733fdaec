//! The files from which agents take instructions and settings.

use std::path::{Component, Path, PathBuf};

const NAMES: &[&str] = &[
    ".agents",
    ".ai-rules",
    ".claude",
    ".codex",
    ".codingbuddy",
    ".cursor",
    ".cursorignore",
    ".cursorrules",
    ".gemini",
    ".geminiignore",
    ".mcp.json",
    ".opencode",
    ".tribunal",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
    "GEMINI.md",
    "opencode.json",
    "opencode.jsonc",
];

/// Those that people keep out of git, and that must still reach the agent.
pub const LOCAL_FILES: &[&str] = &[
    ".claude/CLAUDE.md",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
];

pub fn is_instruction_file(path: &Path) -> bool {
    // Some file systems ignore case.
    path.iter().any(|part| NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// The files that one pulls in: with `@path`, or by being a link, whose content in git is its target.
pub fn imports(file: &Path, content: &str) -> Vec<PathBuf> {
    let mentioned = content
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ')']));
    let link = Some(content).filter(|content| !content.contains(char::is_whitespace));
    let resolve = |path: &str| {
        let mut resolved = file.parent().unwrap_or(file).to_owned();
        for part in Path::new(path).components() {
            match part {
                Component::Normal(name) => resolved.push(name),
                Component::ParentDir => _ = resolved.pop(),
                _ => {}
            }
        }
        resolved
    };
    mentioned.chain(link).filter(|path| !path.is_empty()).map(resolve).collect()
}
