//! `apply`, `clean`, `config` and `doctor`.

use tribunal_core::budget::{Limits, dollars};
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, list};
use tribunal_engine::{ApplyReport, CleanReport, Diagnosis, Health, Settings};

use super::{caution, plain};
use crate::page::{Page, Tone};

pub fn applied(report: &ApplyReport) -> Page {
    let (run, mut page) = (&report.run, Page::result());
    if report.undone {
        let text = match report.changed {
            true => format!(
                "Took the fixes of run {run} out of your files. `tribunal apply {run}` brings them back."
            ),
            false => format!("Your files do not have the fixes of run {run}."),
        };
        page.line(Tone::Plain, text);
        return page;
    }
    match &report.commit {
        _ if !report.changed => {
            page.line(Tone::Plain, format!("Your checkout already has the change of run {run}."))
        }
        Some(commit) => {
            page.line(Tone::Good, format!("Applied run {run} as commit {}.", commit.short()))
        }
        None => page
            .line(Tone::Good, format!("Applied run {run} to your working files, with no commit.")),
    };
    if report.hand_edits {
        page.line(
            Tone::Caution,
            "It includes edits by hand that nothing has checked. Run your tests.",
        );
    } else if report.outcome != Outcome::Verified && !report.is_review {
        let outcome = report.outcome.name();
        page.line(Tone::Caution, format!("The run was not verified: it ended {outcome}."));
    } else if report.changed && !report.same_tree {
        page.line(Tone::Caution, "The result holds other changes too, so it is no longer the verified tree. Run your tests.");
    }
    page
}

pub fn cleaned(report: &CleanReport) -> Page {
    let (swept, mut page) = (&report.swept, Page::result());
    let checkouts = count(swept.checkouts_removed, "checkout");
    let removed = format!("{checkouts} and {}", count(report.refs_removed, "ref"));
    page.line(Tone::Plain, format!("Removed {removed}. Branches and the journal stay."));
    for name in &swept.rescued {
        page.line(Tone::Caution, format!("Saved unsaved work to {name}."));
    }
    for reason in &swept.not_removed {
        page.line(Tone::Caution, format!("Kept a checkout: {reason}"));
    }
    if swept.checkouts_in_use > 0 {
        let in_use = count(swept.checkouts_in_use, "checkout");
        page.line(Tone::Plain, format!("Left {in_use} in use."));
    }
    if !report.runs_kept.is_empty() {
        let runs = list(&report.runs_kept);
        page.line(Tone::Plain, format!("Left alone, since they have not ended: {runs}."));
    }
    page
}

pub fn settings(settings: &Settings) -> Page {
    let mut page = Page::result();
    page.line(Tone::Strong, "Files");
    let absent = if settings.user_config_exists { "" } else { " (absent)" };
    page.row("User", format!("{}{absent}", settings.user_config));
    let project = settings.project_config.as_deref();
    page.row("Project", project.unwrap_or(".tribunal/config.toml (absent)"));
    page.section("Others", settings.other_configs.iter().map(plain));
    page.row("State", &settings.state).blank().line(Tone::Strong, "A run would use");
    page.row("Backend", settings.backend.as_deref().unwrap_or("none found; see `tribunal doctor`"));
    let roles = settings.config.agents.iter().map(|(role, agent)| {
        let disabled = agent.disabled.filter(|disabled| *disabled).map(|_| "disabled");
        let turns = agent.max_turns.map(|most| format!("max_turns {most}"));
        let model = agent.model.as_ref().or(agent.foreign_model.as_ref().map(|(_, model)| model));
        let choices =
            [agent.backend.as_deref(), model.map(String::as_str), turns.as_deref(), disabled];
        let choices: Vec<&str> = choices.into_iter().flatten().collect();
        plain(format!("{role}: {}", choices.join(", ")))
    });
    page.section("Roles", roles);
    let config = &settings.config;
    let tiers = config.tiers.iter().map(|(backend, models)| {
        let models: Vec<String> =
            models.iter().map(|(tier, model)| format!("{} {model}", tier.name())).collect();
        plain(format!("{backend}: {}", models.join(", ")))
    });
    page.section("Tiers", tiers).section("Packs", config.packs.iter().map(plain));
    let hooks = config.hooks.iter();
    let hooks = hooks.map(|it| format!("{} on {}: {}", it.name, it.on.0.join(", "), it.command));
    page.section("Hooks", hooks.map(plain));
    settings.checks.iter().for_each(|checks| super::checks(&mut page, checks));
    let Limits { max_turns, jobs, timeout, idle_timeout, retries, max_iterations, .. } =
        &settings.limits;
    let budget_usd = dollars(settings.limits.budget_usd);
    let max_wait = settings.limits.max_wait.map(|wait| wait.to_string());
    let max_wait = max_wait.as_deref().unwrap_or("6h, or 8days on a subscription");
    let lines = [
        format!("max_turns {max_turns}, budget_usd {budget_usd}, jobs {jobs}"),
        format!("timeout {timeout}, idle_timeout {idle_timeout}, max_wait {max_wait}"),
        format!("retries {retries}, max_iterations {max_iterations}"),
    ];
    page.section("Limits", lines.map(plain));
    page.section("Warning", settings.remarks.lines().map(caution));
    page
}

pub fn diagnoses(diagnoses: &[Diagnosis]) -> Page {
    let mut page = Page::result();
    let width = diagnoses.iter().map(|it| it.subject.chars().count()).fold(10, usize::max);
    let indent = " ".repeat(width + 3);
    for diagnosis in diagnoses {
        let (tone, mark) = match diagnosis.health {
            Health::Ok => (Tone::Good, "✓"),
            Health::Warning => (Tone::Caution, "!"),
            Health::Problem => (Tone::Bad, "✗"),
        };
        let hanging = format!("\n{indent}");
        page.add(tone, mark).add(Tone::Strong, format!(" {:<width$} ", diagnosis.subject));
        page.line(Tone::Plain, diagnosis.detail.replace('\n', &hanging));
        page.lines(Tone::Command, diagnosis.fix.iter().map(|fix| format!("{indent}{fix}")));
    }
    page
}
