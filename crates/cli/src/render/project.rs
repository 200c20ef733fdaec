//! `apply`, `clean`, `config` and `doctor`.

use tribunal_core::budget::dollars;
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, list};
use tribunal_engine::{ApplyReport, CleanReport, Diagnosis, Health, Settings};

use super::plain;
use crate::page::{Page, Tone};

pub fn applied(report: &ApplyReport) -> Page {
    let (run, mut page) = (&report.run, Page::result());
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
        page.line(
            Tone::Caution,
            format!("The run was not verified: it ended {}.", report.outcome.name()),
        );
    } else if report.changed && !report.same_tree {
        page.line(Tone::Caution, "The result holds other changes too, so it is no longer the verified tree. Run your tests.");
    }
    page
}

pub fn cleaned(report: &CleanReport) -> Page {
    let (swept, mut page) = (&report.swept, Page::result());
    let (checkouts, refs) =
        (count(swept.checkouts_removed, "checkout"), count(report.refs_removed, "ref"));
    page.line(
        Tone::Plain,
        format!("Removed {checkouts} and {refs}. Branches and the journal stay."),
    );
    for name in &swept.rescued {
        page.line(Tone::Caution, format!("Saved unsaved work to {name}."));
    }
    for reason in &swept.not_removed {
        page.line(Tone::Caution, format!("Kept a checkout: {reason}"));
    }
    if swept.checkouts_in_use > 0 {
        page.line(
            Tone::Plain,
            format!("Left {} in use.", count(swept.checkouts_in_use, "checkout")),
        );
    }
    if !report.runs_kept.is_empty() {
        let runs: Vec<&str> = report.runs_kept.iter().map(|run| run.as_str()).collect();
        page.line(Tone::Plain, format!("Left alone, since they have not ended: {}.", list(&runs)));
    }
    page
}

pub fn saved_setting(setting: &str, file: &str) -> Page {
    let mut page = Page::result();
    page.line(Tone::Plain, format!("Set {setting} in {file}."));
    page
}

pub fn settings(settings: &Settings) -> Page {
    let mut page = Page::result();
    page.line(Tone::Strong, "Files");
    page.row(
        "User",
        format!(
            "{}{}",
            settings.user_config,
            if settings.user_config_exists { "" } else { " (absent)" }
        ),
    );
    page.row(
        "Project",
        settings.project_config.as_deref().unwrap_or(".tribunal/config.toml (absent)"),
    );
    page.section("Others", settings.other_configs.iter().map(plain));
    page.row("State", &settings.state).blank().line(Tone::Strong, "A run would use");
    page.row("Backend", settings.backend.as_deref().unwrap_or("none found; see `tribunal doctor`"));
    let roles = settings.config.agents.iter().map(|(role, agent)| {
        let disabled = agent.disabled.filter(|disabled| *disabled).map(|_| "disabled");
        let turns = agent.max_turns.map(|most| format!("max_turns {most}"));
        let choices: Vec<&str> = [
            agent.backend.as_deref(),
            agent
                .model
                .as_deref()
                .or(agent.foreign_model.as_ref().map(|(_, model)| model.as_str())),
            turns.as_deref(),
            disabled,
        ]
        .into_iter()
        .flatten()
        .collect();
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
    page.section(
        "Hooks",
        config.hooks.iter().map(|hook| {
            plain(format!("{} on {}: {}", hook.name, hook.on.0.join(", "), hook.command))
        }),
    );
    settings.checks.iter().for_each(|checks| super::checks(&mut page, checks));
    let limits = &settings.limits;
    let lines = [
        format!(
            "max_turns {}, budget_usd {}, jobs {}",
            limits.max_turns,
            dollars(limits.budget_usd),
            limits.jobs
        ),
        format!(
            "timeout {}, idle_timeout {}, max_wait {}",
            limits.timeout,
            limits.idle_timeout,
            limits
                .max_wait
                .map_or("6h, or 8days on a subscription".to_owned(), |wait| wait.to_string())
        ),
        format!("retries {}, max_iterations {}", limits.retries, limits.max_iterations),
    ];
    page.section("Limits", lines.map(plain));
    page.section(
        "Warning",
        settings
            .remarks
            .warnings
            .iter()
            .cloned()
            .chain(settings.remarks.unsupported_by_file())
            .map(|warning| (Tone::Caution, warning)),
    );
    page
}

pub fn diagnoses(diagnoses: &[Diagnosis]) -> Page {
    let mut page = Page::result();
    for diagnosis in diagnoses {
        let (tone, mark) = match diagnosis.health {
            Health::Ok => (Tone::Good, "✓"),
            Health::Warning => (Tone::Caution, "!"),
            Health::Problem => (Tone::Bad, "✗"),
        };
        let hanging = format!("\n{:13}", "");
        page.add(tone, mark).add(Tone::Strong, format!(" {:<10} ", diagnosis.subject));
        page.line(Tone::Plain, diagnosis.detail.replace('\n', &hanging));
        diagnosis
            .fix
            .iter()
            .for_each(|fix| _ = page.line(Tone::Command, format!("{:13}{fix}", "")));
    }
    page
}
