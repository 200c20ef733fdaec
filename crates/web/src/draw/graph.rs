//! The task graph: each task stands one column right of the last that it builds on.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use tribunal_core::event::StepStatus;
use tribunal_engine::{StepReport, TaskNode};

const BOX: (usize, usize) = (196, 56);
const GAP: (usize, usize) = (48, 14);
/// More than this are shown as a field of cells, since nobody could follow their lines.
const MOST_DRAWN: usize = 80;

#[derive(Serialize)]
pub struct Graph {
    name: String,
    width: usize,
    height: usize,
    size: (usize, usize),
    is_drawn: bool,
    nodes: Vec<Node>,
    /// As SVG paths.
    edges: Vec<String>,
}

#[derive(Serialize)]
struct Node {
    id: String,
    title: String,
    after: Vec<String>,
    status: StepStatus,
    detail: String,
    /// Its step's.
    number: Option<usize>,
    x: usize,
    y: usize,
}

/// One for each plan that was built, in the order in which they were.
pub fn of_run(tasks: &[TaskNode], steps: &[StepReport]) -> Vec<Graph> {
    let steps: HashMap<&str, &StepReport> = steps.iter().map(|step| (&*step.key, step)).collect();
    let mut groups = BTreeMap::<&str, Vec<&TaskNode>>::new();
    tasks.iter().for_each(|task| groups.entry(&task.group).or_default().push(task));
    let mut graphs: Vec<Graph> =
        groups.iter().map(|(group, tasks)| draw(group, tasks, &steps)).collect();
    graphs.sort_by_key(|graph| graph.nodes.iter().filter_map(|node| node.number).min());
    graphs
}

fn draw(group: &str, tasks: &[&TaskNode], steps: &HashMap<&str, &StepReport>) -> Graph {
    let places: HashMap<&str, usize> =
        tasks.iter().enumerate().map(|(at, task)| (&*task.key, at)).collect();
    let needs: Vec<Vec<usize>> = tasks
        .iter()
        .map(|task| task.after.iter().filter_map(|key| places.get(&**key).copied()).collect())
        .collect();
    let is_drawn = tasks.len() <= MOST_DRAWN;
    let cells = if is_drawn { lay_out(&needs) } else { vec![(0, 0); tasks.len()] };
    let corner = |at: usize| (1 + cells[at].0 * (BOX.0 + GAP.0), 1 + cells[at].1 * (BOX.1 + GAP.1));
    let edge = |from: usize, to: usize| {
        let (x1, y1) = (corner(from).0 + BOX.0, corner(from).1 + BOX.1 / 2);
        let (x2, y2) = (corner(to).0, corner(to).1 + BOX.1 / 2);
        let (bend, middle) = (x1 + GAP.0 / 2, x2.saturating_sub(GAP.0 / 2));
        // A line to a far column runs between the rows, and not behind a task.
        let lane = if cells[to].0 > cells[from].0 + 1 {
            let y = corner(to).1 + BOX.1 + GAP.1 / 2;
            format!("C{bend} {y1} {bend} {y} {} {y}H{}C{middle} {y}", x1 + GAP.0, x2 - GAP.0)
        } else {
            format!("C{bend} {y1}")
        };
        format!("M{x1} {y1}{lane} {middle} {y2} {} {y2}H{x2}m-6 -4l6 4l-6 4", x2.saturating_sub(8))
    };
    let node = |(at, task): (usize, &&TaskNode)| {
        let step = steps.get(&*task.key);
        Node {
            id: task.id.clone(),
            title: task.title.clone(),
            after: needs[at].iter().take(8).map(|other| tasks[*other].id.clone()).collect(),
            status: step.map_or(StepStatus::Pending, |step| step.status),
            detail: step.map(|step| step.detail.clone()).unwrap_or_default(),
            number: step.map(|step| step.number),
            x: corner(at).0,
            y: corner(at).1,
        }
    };
    let nodes: Vec<Node> = tasks.iter().enumerate().map(node).collect();
    let pairs = needs
        .iter()
        .enumerate()
        .filter(|_| is_drawn)
        .flat_map(|(to, all)| all.iter().map(move |from| (*from, to)));
    Graph {
        name: name_of(group),
        width: nodes.iter().map(|node| node.x + BOX.0 + 1).max().unwrap_or(0),
        height: nodes.iter().map(|node| node.y + BOX.1 + GAP.1).max().unwrap_or(0),
        size: BOX,
        edges: pairs.map(|(from, to)| edge(from, to)).collect(),
        is_drawn,
        nodes,
    }
}

fn name_of(group: &str) -> String {
    let round = group.strip_prefix("round/").and_then(|rest| rest.split('/').next());
    let missed = if group.ends_with("drift/task") { ", added by the drift check" } else { "" };
    format!("Plan {}{missed}", round.unwrap_or("1"))
}

/// The column and the row of each.
fn lay_out(needs: &[Vec<usize>]) -> Vec<(usize, usize)> {
    if needs.iter().all(Vec::is_empty) {
        return (0..needs.len()).map(|at| (at % 3, at / 3)).collect();
    }
    let mut cells = vec![(0, 0); needs.len()];
    // No chain is longer than there are tasks.
    for _ in needs {
        for (at, before) in needs.iter().enumerate() {
            cells[at].0 = before.iter().map(|other| cells[*other].0 + 1).max().unwrap_or(0);
        }
    }
    for column in 0..=cells.iter().map(|cell| cell.0).max().unwrap_or(0) {
        let highest_need =
            |at: usize| needs[at].iter().map(|other| cells[*other].1).min().unwrap_or(0);
        let mut members: Vec<(usize, usize)> = (0..needs.len())
            .filter(|at| cells[*at].0 == column)
            .map(|at| (highest_need(at), at))
            .collect();
        members.sort();
        let mut free = 0;
        for (wanted, at) in members {
            cells[at].1 = wanted.max(free);
            free = cells[at].1 + 1;
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_stands_right_of_all_that_it_needs_and_on_no_other() {
        let needs = [vec![3, 1], vec![2], vec![], vec![], vec![3], vec![3]];
        assert_eq!(lay_out(&needs), [(2, 0), (1, 0), (0, 0), (0, 1), (1, 1), (1, 2)]);
    }
}
