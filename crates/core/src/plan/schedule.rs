//! Which tasks may start, as others merge or fail.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Task;

pub struct Schedule {
    nodes: Vec<Node>,
    ready: BTreeSet<usize>,
}

struct Node {
    task: Task,
    /// How many tasks it still waits for.
    waits_for: usize,
    /// Those that need its work.
    dependents: Vec<usize>,
    /// Those that only share a file with it, and so go on whatever becomes of it.
    followers: Vec<usize>,
    /// The task that it is a part of, and for that one how many parts are left.
    whole: Option<usize>,
    parts_left: usize,
    has_ended: bool,
}

impl Schedule {
    /// For tasks that have passed `check_tasks`.
    pub fn new(tasks: Vec<Task>) -> Self {
        let mut schedule = Self { nodes: Vec::new(), ready: BTreeSet::new() };
        schedule.add(tasks, None);
        schedule
    }

    fn add(&mut self, tasks: Vec<Task>, whole: Option<usize>) -> std::ops::Range<usize> {
        let (first, order) = (self.nodes.len(), in_order(&tasks));
        let places: HashMap<String, usize> =
            tasks.iter().enumerate().map(|(at, task)| (task.id.clone(), first + at)).collect();
        let node = |task| Node {
            task,
            waits_for: 0,
            dependents: Vec::new(),
            followers: Vec::new(),
            whole,
            parts_left: 0,
            has_ended: false,
        };
        self.nodes.extend(tasks.into_iter().map(node));
        // In an order that the dependencies allow, so that a shared file cannot close a cycle.
        let mut last_on = BTreeMap::<String, usize>::new();
        for at in order.into_iter().map(|at| first + at) {
            let task = &self.nodes[at].task;
            let needs: BTreeSet<usize> =
                task.depends_on.iter().filter_map(|id| places.get(id).copied()).collect();
            let files: Vec<String> = task
                .files
                .iter()
                .map(|file| file.trim().trim_start_matches("./").trim_end_matches('/').to_owned())
                .collect();
            let mut follows = BTreeSet::new();
            for file in &files {
                let around =
                    file.match_indices('/').map(|(end, _)| &file[..end]).chain([file.as_str()]);
                follows.extend(around.filter_map(|path| last_on.get(path)));
                let below = last_on.range(format!("{file}/")..format!("{file}0"));
                follows.extend(below.map(|(_, other)| other));
            }
            last_on.extend(files.into_iter().map(|file| (file, at)));
            needs.iter().for_each(|other| self.nodes[*other].dependents.push(at));
            follows.iter().for_each(|other: &usize| self.nodes[*other].followers.push(at));
            self.nodes[at].waits_for = needs.len() + follows.len();
            self.ready.extend((self.nodes[at].waits_for == 0).then_some(at));
        }
        first..self.nodes.len()
    }

    pub fn task(&self, at: usize) -> &Task {
        &self.nodes[at].task
    }

    pub fn is_a_part(&self, at: usize) -> bool {
        self.nodes[at].whole.is_some()
    }

    pub fn take_ready(&mut self) -> Option<usize> {
        self.ready.pop_first()
    }

    /// Gives the tasks that have ended with it: itself, and the one that it was the last part of.
    pub fn merged(&mut self, at: usize) -> Vec<usize> {
        let mut ended = Vec::new();
        if !std::mem::replace(&mut self.nodes[at].has_ended, true) {
            let waiting =
                [self.nodes[at].dependents.clone(), self.nodes[at].followers.clone()].concat();
            waiting.into_iter().for_each(|other| self.release(other));
            ended.push(at);
        }
        if let Some(whole) = self.nodes[at].whole {
            self.nodes[whole].parts_left -= 1;
            if self.nodes[whole].parts_left == 0 {
                ended.extend(self.merged(whole));
            }
        }
        ended
    }

    /// Gives the tasks that cannot be done now: itself first, then all that need it.
    pub fn failed(&mut self, at: usize) -> Vec<usize> {
        let (mut ended, mut lost) = (Vec::new(), vec![at]);
        while let Some(at) = lost.pop() {
            if !std::mem::replace(&mut self.nodes[at].has_ended, true) {
                ended.push(at);
                lost.extend(self.nodes[at].dependents.iter().copied().chain(self.nodes[at].whole));
            }
        }
        // Only now, so that none of the lost ones becomes ready.
        let followers: Vec<usize> =
            ended.iter().flat_map(|at| self.nodes[*at].followers.clone()).collect();
        followers.into_iter().for_each(|other| self.release(other));
        ended
    }

    /// The task is done when all its parts are.
    pub fn split(&mut self, at: usize, parts: Vec<Task>) -> std::ops::Range<usize> {
        self.nodes[at].parts_left = parts.len();
        self.add(parts, Some(at))
    }

    fn release(&mut self, at: usize) {
        let node = &mut self.nodes[at];
        node.waits_for -= 1;
        self.ready.extend((node.waits_for == 0 && !node.has_ended).then_some(at));
    }
}

/// Each after those that it depends on, and else as listed. Tasks in or behind a cycle are missing.
pub(super) fn in_order(tasks: &[Task]) -> Vec<usize> {
    let mut dependents = HashMap::<&str, Vec<usize>>::new();
    for (at, task) in tasks.iter().enumerate() {
        task.depends_on.iter().for_each(|id| dependents.entry(id).or_default().push(at));
    }
    let mut waits: Vec<usize> = tasks.iter().map(|task| task.depends_on.len()).collect();
    let (mut free, mut order): (BTreeSet<usize>, _) =
        ((0..tasks.len()).filter(|at| waits[*at] == 0).collect(), Vec::new());
    while let Some(at) = free.pop_first() {
        order.push(at);
        for other in dependents.remove(tasks[at].id.as_str()).unwrap_or_default() {
            waits[other] -= 1;
            free.extend((waits[other] == 0).then_some(other));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_task_ends_once_and_starts_only_after_what_it_needs(
            shapes in prop::collection::vec((any::<u16>(), 0..6usize, 0..8u8), 1..14),
            picks in prop::collection::vec(any::<usize>(), 60),
        ) {
            const FILES: [&str; 6] = ["a", "./a", "src", "src/b", "c", "d"];
            // Dependencies point at later tasks, so that the listed order is no help.
            let task = |(at, &(needs, file, _)): (usize, &(u16, usize, u8))| Task {
                id: at.to_string(),
                files: vec![FILES[file].to_owned()],
                depends_on: (at + 1..shapes.len()).filter(|other| needs >> other & needs >> (other + 2) & 1 == 1).map(|other| other.to_string()).collect(),
                ..Task::default()
            };
            let mut schedule = Schedule::new(shapes.iter().enumerate().map(task).collect());
            let (mut running, mut merged, mut lost) = (Vec::new(), Vec::new(), Vec::new());
            for pick in picks {
                while let Some(at) = schedule.take_ready() {
                    let has_merged = |id: &String| merged.contains(&id.parse().unwrap());
                    prop_assert!(schedule.task(at).depends_on.iter().all(has_merged) && !lost.contains(&at));
                    running.push(at);
                }
                if running.is_empty() {
                    break;
                }
                let at = running.swap_remove(pick % running.len());
                match shapes.get(at).map_or(pick as u8 % 8 + 2, |shape| shape.2) {
                    0 | 2 => lost.extend(schedule.failed(at)),
                    1 => _ = schedule.split(at, ["x", "y"].map(|id| Task { id: id.into(), ..Task::default() }).into()),
                    _ => merged.extend(schedule.merged(at)),
                }
            }
            let mut ended = [merged, lost].concat();
            ended.sort_unstable();
            prop_assert_eq!(ended, Vec::from_iter(0..schedule.nodes.len()));
        }
    }

    #[test]
    fn tasks_that_share_a_file_or_a_folder_are_ordered() {
        let task = |file: &str| Task {
            id: file.to_owned(),
            files: vec![file.to_owned()],
            ..Task::default()
        };
        let mut schedule = Schedule::new(["src/a", "other", "./src/a", "src/"].map(task).into());
        let mut ready = || Vec::from_iter(std::iter::from_fn(|| schedule.take_ready()));
        assert_eq!(ready(), [0, 1]);
        schedule.failed(0);
        assert_eq!((schedule.take_ready(), schedule.take_ready()), (Some(2), None));
    }
}
