//! The catalog's answers as text.

use serde_json::Value;
use tribunal_catalog::entries::Kind;
use tribunal_catalog::guidance::Recommendation;
use tribunal_catalog::new::Added;
use tribunal_catalog::route::Reply;
use tribunal_catalog::sync::{Action, Options, Synced};
use tribunal_catalog::{Listed, Remarks};
use tribunal_core::text::{count, list, name_of, one_line};
use tribunal_engine::Setup;

use crate::page::{Cell, Page, Tone};
use crate::render::{self, caution, plain, quiet};

pub fn remarks<'p>(page: &'p mut Page, remarks: &Remarks) -> &'p mut Page {
    for remark in remarks.lines() {
        page.add(Tone::Caution, "! ").line(Tone::Plain, remark);
    }
    page
}

pub fn entries(entries: &[Listed]) -> Page {
    let mut page = Page::result();
    let width = page.columns().unwrap_or(200);
    let groups: Vec<&[Listed]> = entries.chunk_by(|a, b| a.kind == b.kind).collect();
    for (at, group) in groups.iter().enumerate() {
        if groups.len() > 1 {
            page.add(Tone::Plain, if at == 0 { "" } else { "\n" })
                .line(Tone::Strong, group[0].kind.folder());
        }
        let mut rows: Vec<Vec<Cell>> = group.iter().map(row).collect();
        let widest = |column: usize| {
            let widths = rows.iter().map(|row| console::measure_text_width(&row[column].1) + 2);
            widths.max().unwrap_or(0)
        };
        let room = width.saturating_sub((0..3).map(widest).sum::<usize>() + 3).max(24);
        rows.iter_mut()
            .zip(*group)
            .for_each(|(row, entry)| row.push(plain(one_line(&entry.about.description, room))));
        page.table(if groups.len() > 1 { "  " } else { "" }, &rows);
    }
    if entries.is_empty() {
        page.line(Tone::Plain, "There are none yet; `tribunal new` adds one.");
    }
    page
}

fn row(entry: &Listed) -> Vec<Cell> {
    let is_off = entry.fields["enabled"] == false;
    let access = if is_off { "off" } else { entry.fields["access"].as_str().unwrap_or_default() };
    let origin = if entry.about.is_built_in() { "" } else { "custom" };
    vec![(Tone::Strong, entry.about.name.clone()), quiet(access), caution(origin)]
}

pub fn entry(entry: &Listed) -> Page {
    let (mut page, about, fields) = (Page::result(), entry.about, &entry.fields);
    page.add(Tone::Strong, &about.name).line(Tone::Plain, format!(": {}", about.description));
    let facts: &[(&str, &str)] = match entry.kind {
        Kind::Role => &[
            ("Access", "/access"),
            ("Tools", "/tools"),
            ("Tier", "/tier"),
            ("Dept", "/department"),
            ("Extends", "/extends"),
            ("Backend", "/settings/backend"),
            ("Model", "/settings/model"),
            ("Words", "/triggers/words"),
            ("Files", "/triggers/files"),
        ],
        Kind::Skill => &[("Priority", "/priority"), ("Turns", "/turns")],
        Kind::Rule => &[("Modes", "/modes"), ("Turns", "/turns")],
        Kind::Mode => {
            &[("Keywords", "/keywords"), ("Agent", "/agent"), ("Advisers", "/specialists")]
        }
        Kind::Loop => &[("Check", "/check"), ("Tries", "/max_iterations")],
        Kind::Asset => &[("Words", "/when")],
        Kind::Checklist | Kind::Command => &[],
    };
    for (label, pointer) in
        [("Aliases", "/aliases")].iter().chain(facts).chain(&[("Source", "/source")])
    {
        let words = match fields.pointer(pointer).unwrap_or_default() {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
            }
            other => other.to_string(),
        };
        page.row(label, one_line(&words, 160));
    }
    if fields["enabled"] == false {
        let hint = format!("set disabled = false under [agents.{}] to use it", about.name);
        page.section("Off", [caution(hint)]);
    }
    page.blank().line(Tone::Plain, entry.text.trim_end());
    page
}

fn recommendation(found: &Recommendation) -> String {
    let (confidence, words) = (name_of(&found.confidence), list(&found.matched_patterns));
    format!("{} ({confidence}: {words})", found.skill_name)
}

pub fn recommendations(found: &[Recommendation]) -> Page {
    let mut page = Page::result();
    page.lines(Tone::Plain, found.iter().map(recommendation));
    page.lines(Tone::Plain, found.is_empty().then_some("No skill matches."));
    page
}

pub fn route(reply: &Reply) -> Page {
    let mut page = Page::result();
    page.add(Tone::Strong, reply.mode.name().to_uppercase())
        .line(Tone::Plain, format!(": {}", one_line(reply.original_prompt, 100)));
    page.row("Role", format!("{}: {}", reply.delegates_to, reply.primary_agent_reason));
    if let Some(next) = &reply.recommended_act_agent {
        page.row("Then", format!("{}: {}", next.agent_name, next.reason));
    }
    page.section("Advisers", reply.specialists.iter().map(|role| plain(role.name())));
    page.section("Skills", reply.skills.iter().map(recommendation).map(plain));
    page.row("Language", &reply.language_instruction);
    page.section("Warning", reply.warnings.iter().map(caution));
    page
}

pub fn setup(setup: &Setup) -> Page {
    let mut page = Page::progress();
    page.line(Tone::Strong, format!("Found in {}", setup.root));
    let none = "none installed; see `tribunal doctor`".to_owned();
    page.row("Agents", if setup.backends.is_empty() { none } else { setup.backends.join(", ") });
    render::checks(&mut page, &setup.checks);
    page.section("Reads", render::at_most(setup.reads.iter().map(plain)));
    remarks(&mut page, &setup.remarks).blank();
    for addition in &setup.additions {
        page.line(Tone::Strong, format!("To add to {}", addition.path))
            .indented(Tone::Plain, addition.text.trim_start_matches(['\r', '\n']))
            .blank();
    }
    page
}

pub fn initialised(setup: &Setup, written: bool) -> Page {
    let mut page = Page::result();
    let paths: Vec<&str> = setup.additions.iter().map(|addition| addition.path.as_str()).collect();
    match paths[..] {
        [] => page.line(Tone::Plain, "The project is set up already; nothing was written."),
        _ if written => page.line(Tone::Good, format!("Wrote {}.", paths.join(", "))),
        _ => page.line(Tone::Plain, "Nothing was written."),
    };
    let next = [
        "tribunal run \"your request\"",
        "tribunal sync    # to give your editor the roles, skills and rules",
    ];
    page.section("Next", next.map(|command| (Tone::Command, command.to_owned())));
    page
}

pub fn removed(removal: &tribunal_catalog::init::Removal, dry_run: bool) -> Page {
    let mut page = Page::result();
    if removal.removed.is_empty() && removal.kept.is_empty() {
        page.line(Tone::Plain, "`init` has written nothing here.");
    }
    let verb = if dry_run { "Would take" } else { "Took" };
    for file in &removal.removed {
        page.line(Tone::Plain, format!("{verb} back what `init` wrote to {file}."));
    }
    for file in &removal.kept {
        page.line(Tone::Caution, format!("Left {file}: that part has been edited since."));
    }
    page
}

pub fn synced(files: &[Synced], options: &Options) -> Page {
    let (mut page, is_check) = (Page::result(), options.check);
    let labels = [
        (Action::Created, if is_check { "Missing" } else { "Created" }),
        (Action::Updated, if is_check { "Outdated" } else { "Updated" }),
        (Action::Removed, if is_check { "Obsolete" } else { "Removed" }),
    ];
    for (action, label) in labels {
        let files = files.iter().filter(|file| file.action == action);
        let paths: Vec<&str> = files.map(|file| file.path.as_str()).collect();
        let folder = |path: &str| path.split('/').take(2).collect::<Vec<_>>().join("/");
        let groups = paths.chunk_by(|a, b| folder(a) == folder(b)).map(|group| match group {
            [first, _, _, _, ..] => format!("{}/ ({})", folder(first), count(group.len(), "file")),
            few => few.join("\n"),
        });
        page.section(label, groups.map(plain));
    }
    let left = files.iter().filter_map(|file| {
        let tone = if file.action == Action::Own { Tone::Plain } else { Tone::Caution };
        Some((tone, format!("{}: {}", file.path, file.note.as_ref()?)))
    });
    page.section("Left", left);
    let drift = files.iter().filter(|file| file.action.is_drift()).count();
    if drift == 0 && options.remove {
        page.line(Tone::Plain, "`sync` has written nothing here.");
    } else if drift == 0 {
        page.line(Tone::Good, "Everything is up to date.");
    } else if is_check {
        page.add(Tone::Bad, format!("{} out of date; run ", count(drift, "file")))
            .line(Tone::Command, "tribunal sync");
    }
    page
}

pub fn added(added: &Added) -> Page {
    let mut page = Page::result();
    page.line(Tone::Good, format!("Added the {} `{}` to {}.", added.kind, added.name, added.path));
    page.section("Note", added.notes.iter().map(caution));
    page.section("Try", [(Tone::Command, added.usage.clone())]);
    page
}
