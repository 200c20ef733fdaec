//! Who reviews which files.

use std::collections::HashSet;

use tribunal_catalog::Changed;
use tribunal_catalog::entries::{Role, Serves};
use tribunal_catalog::route::Router;
use tribunal_core::finding::Ledger;
use tribunal_core::run::Effort;
use tribunal_runtime::Run;

use crate::REVIEWER;

/// Below this many changed lines, the reviewer needs little help.
const SMALL_LINES: usize = 50;
const MOST_FOR_A_SMALL_DIFF: usize = 3;
/// Who stays when there are few. The user's own roles come before these.
const FIRST: [&str; 3] =
    ["security-specialist", "accessibility-specialist", "performance-specialist"];
/// Nearly every change calls for these, so a small one does without.
const GENERAL: [&str; 3] =
    ["code-quality-specialist", "test-strategy-specialist", "documentation-specialist"];

pub struct Panelist<'a> {
    pub role: &'a str,
    /// The checklist that a specialist takes off the reviewer.
    pub domain: Option<&'a str>,
    pub patches: Vec<(String, String)>,
}

/// The reviewer, who sees all of `due`, and then each specialist with the files of its field.
pub fn choose<'a>(
    run: &'a Run,
    effort: Effort,
    findings: &Ledger,
    due: &[(String, String)],
) -> Vec<Panelist<'a>> {
    let mut panelists = vec![Panelist { role: REVIEWER, domain: None, patches: due.to_vec() }];
    if effort == Effort::Quick {
        return panelists;
    }
    let changed: Vec<Changed> = due.iter().map(|(file, patch)| Changed::new(file, patch)).collect();
    let router = Router::new(&run.catalog, run.spec.stated_request().unwrap_or_default(), &[]);

    let mut called = Vec::new();
    for role in
        router.serving(Serves::Specialist).filter(|role| run.spec.assignment(role.name()).is_some())
    {
        // Whoever found a problem says whether its fix worked.
        let own = findings.all().iter().filter(|finding| {
            finding.awaits_review() && finding.by.iter().any(|name| name == role.name())
        });
        let own: HashSet<&String> = own.map(|finding| &finding.reported.file).collect();
        let by_file = run.catalog.files_for(role, &changed);
        let sees_all = router.is_about(role) && !by_file.contains(&true);
        let chosen = due
            .iter()
            .zip(by_file)
            .filter(|((file, _), is_its)| sees_all || *is_its || own.contains(file));
        let patches: Vec<_> = chosen.map(|(patch, _)| patch.clone()).collect();
        if !patches.is_empty() {
            let is_required = !own.is_empty() || router.names(role);
            called.push((
                role,
                is_required,
                Panelist { role: role.name(), domain: role.checklist.as_deref(), patches },
            ));
        }
    }
    let rank = |role: &Role| {
        FIRST
            .iter()
            .position(|name| *name == role.name())
            .map_or(if role.about.is_built_in() { 9 } else { 0 }, |at| at + 1)
    };
    called.sort_by_key(|(role, ..)| rank(role));
    let is_small = effort != Effort::Thorough && changed_lines(due) < SMALL_LINES;
    let mut room = MOST_FOR_A_SMALL_DIFF.min(due.len() + 1);
    for (role, is_required, panelist) in called {
        if is_required || !is_small || (room > 0 && !GENERAL.contains(&role.name())) {
            room = room.saturating_sub(1);
            panelists.push(panelist);
        }
    }
    panelists
}

fn changed_lines(patches: &[(String, String)]) -> usize {
    let lines = patches
        .iter()
        .flat_map(|(_, patch)| patch.lines().skip_while(|line| !line.starts_with("@@")));
    lines.filter(|line| line.starts_with(['+', '-'])).count()
}
