//! The catalog in each host's format.

use serde_json::{Value, json};
use tribunal_core::Result;
use tribunal_core::turn::Access;

use super::marks;
use super::target::{AGENTS_MD, CLAUDE_PROJECT, Target};
use crate::entries::{About, Role, Skill};
use crate::front_matter::compose;
use crate::guidance::PRIORITY;
use crate::{Catalog, Project, language, prompts};

/// Paths from the project's root, with their text.
pub fn files(project: &Project, target: Target) -> Result<Vec<(String, String)>> {
    let catalog = &project.catalog;
    let files = match target {
        Target::Claude => claude(project)?,
        Target::Cursor => cursor(catalog),
        Target::AgentsMd => vec![(AGENTS_MD.to_owned(), overview(catalog, false)?)],
        Target::ClaudeAi => {
            vec![(CLAUDE_PROJECT.to_owned(), overview(catalog, true)?)]
        }
    };
    Ok(files.into_iter().map(|(path, text)| (path, marks::escaped(&text))).collect())
}

/// An opt-in role is there to be called by hand.
fn roles(catalog: &Catalog) -> impl Iterator<Item = &Role> {
    catalog.roles.iter().filter(|role| role.settings.disabled != Some(true))
}

fn claude(project: &Project) -> Result<Vec<(String, String)>> {
    let (catalog, config) = (&project.catalog, &project.loaded.config);
    let backend = config.backend("claude")?;
    // Claude Code reads those where they are.
    let is_elsewhere = |about: &About| !about.source.starts_with(".claude/");
    let mut files = Vec::new();
    for role in roles(catalog).filter(|role| is_elsewhere(&role.about)) {
        // A model that names no backend is meant for the default one.
        let named = role.settings.backend.as_ref().or(config.backend.as_ref());
        let is_claudes = named.is_none_or(|name| name == "claude");
        let mut for_claude = role.clone();
        for_claude.settings.model = for_claude.settings.model.filter(|_| is_claudes);
        let tools = role.tools_in_editor();
        let fields = [
            ("name", json!(role.name())),
            ("description", json!(role.about.description)),
            // With no list at all, an agent would get every tool.
            ("tools", if tools.is_empty() { json!([]) } else { json!(tools.join(", ")) }),
            ("model", json!(config.model(&for_claude, &backend).as_deref().unwrap_or("inherit"))),
            ("maxTurns", json!(role.settings.max_turns)),
        ];
        let path = format!(".claude/agents/{}.md", role.name());
        files.push((path, compose(&fields, &role_text(role, catalog))));
    }
    for skill in catalog.skills.iter().filter(|skill| is_elsewhere(&skill.about)) {
        files.push((format!(".claude/skills/{}/SKILL.md", skill.about.name), skill_file(skill)));
    }
    files.push((".claude/rules/tribunal.md".to_owned(), rules_text(catalog)));
    for command in catalog.commands.iter() {
        let fields = [("description", json!(command.about.description))];
        let path = format!(".claude/commands/{}.md", command.about.name);
        files.push((path, compose(&fields, &command.request)));
    }
    Ok(files)
}

/// The built-in roles that can read a brief, as the plugin's agents, by file name.
pub fn plugin_agents() -> Result<Vec<(String, String)>> {
    let catalog = Catalog::built_in(crate::entries::Kind::Role)?;
    let file = |role: &Role| {
        let fields = [
            ("name", json!(role.name())),
            ("description", json!(role.about.description)),
            ("tools", json!(role.tools_in_editor().join(", "))),
            ("model", json!("inherit")),
        ];
        (format!("{}.md", role.name()), compose(&fields, &role_text(role, &catalog)))
    };
    let readers = catalog.roles.iter().filter(|role| role.tools_in_editor().contains(&"Read"));
    Ok(readers.map(file).collect())
}

fn skill_file(skill: &Skill) -> String {
    let mut fields =
        vec![("name", json!(skill.about.name)), ("description", json!(skill.about.description))];
    fields.extend(skill.for_editors.iter().map(|(key, value)| (key.as_str(), value.clone())));
    compose(&fields, &skill.in_full())
}

fn cursor(catalog: &Catalog) -> Vec<(String, String)> {
    let rule = |name: &str, description: &str, always: bool, text: &str| {
        let fields = [("description", json!(description)), ("alwaysApply", json!(always))];
        (format!(".cursor/rules/{name}.mdc"), compose(&fields, text))
    };
    let skills = catalog.skills.iter().map(|skill| {
        let About { name, description, .. } = &skill.about;
        rule(&format!("skill-{name}"), description, false, &skill.in_full())
    });
    let roles = roles(catalog)
        .map(|role| rule(role.name(), &role.about.description, false, &role_text(role, catalog)));
    let mut files =
        vec![rule("tribunal", "How work is done in this project.", true, &rules_text(catalog))];
    for file in skills.chain(roles) {
        if files.iter().all(|(path, _)| *path != file.0) {
            files.push(file);
        }
    }
    files
}

fn role_text(role: &Role, catalog: &Catalog) -> String {
    let limit = match role.access {
        Access::Write => "",
        Access::Read if role.tools.has("Bash") => {
            "Change no file. Where you have no shell, name the commands for your caller to run. "
        }
        Access::Read | Access::None => "Change no file. ",
    };
    let checklist = role.checklist.as_deref().and_then(|domain| catalog.checklists.find(domain));
    let checklist = checklist.map_or(String::new(), |list| {
        format!("Check these, where they apply.\n\n{}\n", list.as_text())
    });
    let language = language::instruction(catalog.language.as_deref());
    format!(
        "You are the {}.\n\n{}\n\n{checklist}{limit}Giving up is allowed: say what is in the way. {language}",
        role.name(),
        role.prompt
    )
}

fn rules_text(catalog: &Catalog) -> String {
    let rules = catalog.rules.iter().map(|rule| {
        let turns = rule.turns.iter().filter(|turns| rule.modes.is_none() && !turns.has("none"));
        let when = rule
            .modes
            .iter()
            .map(|modes| format!(" (in {} mode)", modes.0.join(", ").to_uppercase()));
        let when: String =
            when.chain(turns.map(|turns| format!(" (when you {})", turns.0.join(", ")))).collect();
        format!("\n\n### {}{when}\n\n{}", rule.about.name, rule.content)
    });
    let language = language::instruction(catalog.language.as_deref());
    format!("## Rules\n\n{PRIORITY} {language}{}", rules.collect::<String>())
}

/// A Claude.ai Project has no subagents and cannot open files, so it gets every text whole.
fn overview(catalog: &Catalog, in_full: bool) -> Result<String> {
    let entry = |about: &About, text: String| json!({"name": about.name, "description": about.description, "text": text});
    let roles = roles(catalog).filter(|role| {
        !in_full || role.serves != crate::entries::Serves::None || !role.about.is_built_in()
    });
    let input = json!({
        "in_full": in_full,
        "rules": rules_text(catalog),
        "roles": roles.map(|role| entry(&role.about, role.prompt.clone())).collect::<Vec<Value>>(),
        "skills": catalog.skills.iter().map(|skill| entry(&skill.about, skill.in_full())).collect::<Vec<Value>>(),
    });
    prompts::render("overview", &input)
}
