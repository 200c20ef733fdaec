//! Cost by role, as bars.

use serde::Serialize;
use tribunal_core::budget::Usage;
use tribunal_engine::CostRow;

#[derive(Serialize)]
pub struct Chart<'a> {
    /// An unknown price must not look like a small one, so without prices the bars show turns.
    in_dollars: bool,
    bars: Vec<Bar<'a>>,
}

#[derive(Serialize)]
struct Bar<'a> {
    role: &'a str,
    usage: Usage,
    percent: f64,
}

pub fn draw(roles: &[CostRow]) -> Chart<'_> {
    let in_dollars = roles.iter().any(|role| role.usage.known_cost_usd > 0.0);
    let size = |role: &CostRow| {
        if in_dollars { role.usage.known_cost_usd } else { role.usage.turns.into() }
    };
    let largest = roles.iter().map(size).fold(0.0, f64::max);
    let mut bars = Vec::new();
    for role in roles {
        let percent = super::percent(size(role), largest);
        bars.push(Bar { role: &role.name, usage: role.usage, percent });
    }
    bars.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    Chart { in_dollars, bars }
}
