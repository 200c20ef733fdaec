//! Issues, and what a run has done on a forge.

use tribunal_core::forge::{ForgeLog, Phase};
use tribunal_core::outward::unescaped;
use tribunal_core::review::Requirement;
use tribunal_core::text::one_line;
use tribunal_engine::IssueReport;

use crate::page::{Cell, Page, Tone};
use crate::render::{plain, quiet};

fn phase(phase: Phase) -> Cell {
    let tone = match phase {
        Phase::Verified => Tone::Good,
        Phase::NeedsFix => Tone::Bad,
        Phase::Closed => Tone::Quiet,
        Phase::Created | Phase::Diagnosed | Phase::Planning | Phase::Implemented => Tone::Command,
    };
    (tone, phase.name().to_owned())
}

pub fn issues(issues: &[IssueReport]) -> Page {
    let mut page = Page::result();
    let row = |it: &IssueReport| {
        vec![
            (Tone::Strong, format!("#{}", it.issue.number)),
            phase(it.phase),
            plain(one_line(&it.issue.title, 80)),
            quiet(one_line(&it.issue.labels.join(", "), 40)),
        ]
    };
    if issues.is_empty() {
        page.add(Tone::Plain, "No issues. File one with ")
            .line(Tone::Command, "tribunal issue new --title TITLE");
    }
    page.table("", &issues.iter().map(row).collect::<Vec<_>>());
    page
}

pub fn issue(report: &IssueReport) -> Page {
    let (mut page, issue) = (Page::result(), &report.issue);
    page.line(Tone::Strong, format!("#{} {}", issue.number, one_line(&issue.title, 256)));
    page.blank().indented(Tone::Plain, &issue.post.words());
    for post in &issue.comments {
        let aside =
            if post.trusted { "" } else { " (not of this repository, so it moves no phase)" };
        let text = if post.marker().is_some() { unescaped(&post.words()) } else { post.words() };
        page.blank()
            .line(Tone::Quiet, format!("  {}{aside}:", one_line(&post.author, 60)))
            .indented(Tone::Plain, &text);
    }
    page.blank()
        .row("Where", &issue.url)
        .row("Labels", issue.labels.join(", "))
        .section("Phase", [phase(report.phase)]);
    let boxes = report.open_boxes.iter().map(|text| format!("[ ] {}", one_line(text, 200)));
    page.section("Open", boxes.map(plain));
    page.section("Next", next_stage(issue.number, report.phase));
    page
}

pub fn next_stage(number: u64, phase: Phase) -> Option<Cell> {
    let stage = phase.stages_left().first().map_or("close", |stage| stage.name());
    (phase != Phase::Closed).then(|| (Tone::Command, format!("tribunal issue {stage} {number}")))
}

pub fn sections(
    log: Option<&ForgeLog>,
    requirements: &[Requirement],
) -> Vec<(&'static str, Vec<Cell>)> {
    let Some(log) = log else { return Vec::new() };
    let requirement = |it: &Requirement| {
        let (tone, state) =
            if it.is_met() { (Tone::Good, "met") } else { (Tone::Bad, "not shown") };
        (tone, format!("{state}: {}", one_line(&it.text, 120)))
    };
    let issue = log
        .phase
        .zip(log.url.as_ref())
        .map(|(phase, url)| plain(format!("{url}, {}", phase.name())));
    let pull = log.pull_request.iter().flat_map(|pull| {
        let judged = pull.ci.zip(pull.recommendation).map(|(ci, advice)| {
            plain(format!("CI {}; recommendation {}", ci.name(), advice.name()))
        });
        [plain(format!("{}{}", pull.url, if pull.draft { ", a draft" } else { "" }))]
            .into_iter()
            .chain(judged)
    });
    let is_dry = log.unposted.is_some() && log.pull_request.is_none();
    vec![
        ("Asked", requirements.iter().map(requirement).collect()),
        (if is_dry { "Would" } else { "Did" }, log.actions.iter().map(plain).collect()),
        ("Issue", issue.into_iter().collect()),
        ("PR", pull.collect()),
    ]
}
