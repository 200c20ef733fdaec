//! The keys of the choices that one crate writes and another reads. They are part of the format.

/// What each round's judges read; before the round's key.
pub const CANDIDATES: &str = "candidates/";
/// The newest conversation of each line of work; before the line's name.
pub const CONVERSATION: &str = "conversation:";
/// Each step that a fallback backend took.
pub const FELL_BACK: &str = "fell-back/";
/// Each set of tasks that was taken up.
pub const GRAPH: &str = "graph/";
/// A role, and how many comments its last turn was told; before the role.
pub const HEARD: &str = "heard/";
/// Before a meeting's id.
pub const MEETING: &str = "meeting:";
/// The minutes that go with a plan.
pub const MINUTES: &str = "minutes";
/// Starts the key of a step that only stands for real ones to come.
pub const OUTLINE: &str = "outline/";
/// The newest plan.
pub const PLAN: &str = "plan";
/// The backends that were on a subscription.
pub const SUBSCRIBED: &str = "subscribed";
/// How many comments the last turn was told.
pub const TOLD: &str = "told";
/// How many comments there were when one was last urgent.
pub const URGENT: &str = "urgent";

/// On a project's board: what an editor has announced.
pub const MVPS: &str = "mvps";
pub const PLAN_STATE: &str = "plan-state";

/// On a project's board: what `apply` last took from a branch.
pub fn applied(branch: Option<&str>) -> String {
    format!("applied/{}", branch.unwrap_or_default())
}
