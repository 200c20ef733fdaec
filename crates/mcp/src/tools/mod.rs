//! The tools. Their names, arguments and reply fields are public.

mod analysis;
mod context;
mod dashboard;
mod dispatch;
mod guidance;
mod meetings;
mod reports;
mod runs;

use crate::tool::Tool;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toolset {
    Core,
    Guidance,
    Meetings,
}

pub fn of(toolsets: &[Toolset]) -> Vec<Tool> {
    let sets = [
        (Toolset::Core, guidance::core as fn() -> Vec<Tool>),
        (Toolset::Core, runs::tools),
        (Toolset::Guidance, guidance::tools),
        (Toolset::Guidance, dispatch::tools),
        (Toolset::Guidance, analysis::tools),
        (Toolset::Guidance, context::tools),
        (Toolset::Meetings, meetings::tools),
        (Toolset::Meetings, reports::tools),
        (Toolset::Meetings, dashboard::tools),
    ];
    sets.into_iter()
        .filter(|(set, _)| toolsets.contains(set))
        .flat_map(|(_, tools)| tools())
        .collect()
}

/// Whether its reply may hold questions to put to the person. Each of these is safe to repeat.
pub fn shows_a_run(tool: &str) -> bool {
    ["get_run", "submit_turn", "answer_question"].contains(&tool)
}
