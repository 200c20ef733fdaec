//! Steps on one axis of time. Long stretches in which nothing ran are squeezed, so that a night of
//! waiting for an answer leaves room for the work.

use std::collections::BTreeMap;

use serde::Serialize;
use tribunal_core::budget::Usage;
use tribunal_core::event::StepStatus;
use tribunal_core::run::is_task_step;
use tribunal_engine::StepReport;

use super::percent;

const SHORTEST_SQUEEZED_MS: f64 = 5000.0;

#[derive(Serialize)]
pub struct Timeline<'a> {
    rows: Vec<Row<'a>>,
    /// Earlier ones, which have no row.
    left_out: usize,
    most_at_once: i32,
    /// Agents alone, both, gates alone, and neither.
    shares: [Share; 4],
    /// Where the axis was squeezed: from, and how wide, in percent.
    breaks: Vec<(f64, f64)>,
}

#[derive(Serialize)]
struct Row<'a> {
    number: usize,
    title: &'a str,
    role: Option<&'a str>,
    worker: Option<&'a String>,
    status: StepStatus,
    detail: &'a str,
    usage: Usage,
    duration_ms: Option<u128>,
    from: f64,
    width: f64,
}

#[derive(Serialize, Default)]
struct Share {
    milliseconds: i64,
    from: f64,
    width: f64,
}

fn span(step: &StepReport) -> Option<(i64, i64)> {
    let start = step.started_at?.0;
    Some((start, start.saturating_add(step.duration_ms.unwrap_or(0).try_into().ok()?)))
}

pub fn draw(steps: &[StepReport], most_rows: usize) -> Timeline<'_> {
    // A task's own step only stands for those within it.
    let mut steps: Vec<&StepReport> =
        steps.iter().filter(|step| !is_task_step(&step.key)).collect();
    steps.sort_by_key(|step| (step.started_at.is_none(), step.started_at, step.number));
    // By how many the turns and the other steps that are running change at each moment.
    let mut changes = BTreeMap::<i64, [i32; 2]>::new();
    for (step, (start, end)) in steps.iter().filter_map(|step| Some((step, span(step)?))) {
        changes.entry(start).or_default()[usize::from(step.role.is_none())] += 1;
        changes.entry(end).or_default()[usize::from(step.role.is_none())] -= 1;
    }
    let (mut running, mut most_at_once, mut stretches) = ([0, 0], 0, Vec::new());
    let mut shares: [Share; 4] = Default::default();
    for ((start, change), end) in changes.iter().zip(changes.keys().skip(1)) {
        running = [running[0] + change[0], running[1] + change[1]];
        most_at_once = most_at_once.max(running[0] + running[1]);
        let share = match running {
            [0, 0] => 3,
            [0, _] => 2,
            [_, 0] => 0,
            _ => 1,
        };
        shares[share].milliseconds += end - start;
        stretches.push((*end, (end - start) as f64, share == 3));
    }
    let whole = shares.iter().map(|share| share.milliseconds).sum::<i64>() as f64;
    let longest_rest = ((whole - shares[3].milliseconds as f64) / 25.0).max(1.0);
    let (mut places, mut breaks, mut length) = (BTreeMap::new(), Vec::new(), 0.0);
    for (end, time, is_rest) in stretches {
        let is_squeezed = is_rest && time > (5.0 * longest_rest).max(SHORTEST_SQUEEZED_MS);
        breaks.extend(is_squeezed.then_some(length));
        length += if is_squeezed { longest_rest } else { time };
        places.insert(end, length);
    }
    shares.iter_mut().fold(0.0, |from, share| {
        (share.from, share.width) = (from, percent(share.milliseconds as f64, whole));
        from + share.width
    });
    let place = |timestamp: i64| places.get(&timestamp).copied().unwrap_or(0.0);
    let left_out =
        steps.iter().filter(|step| step.started_at.is_some()).count().saturating_sub(most_rows);
    let rows = steps
        .iter()
        .enumerate()
        .filter(|(at, step)| *at >= left_out || step.status == StepStatus::Running)
        .map(|(_, step)| {
            let (start, end) =
                span(step).map_or((0.0, 0.0), |(start, end)| (place(start), place(end)));
            Row {
                number: step.number,
                title: &step.title,
                role: step.role.as_deref(),
                worker: step.workers.last(),
                status: step.status,
                detail: &step.detail,
                usage: step.usage,
                duration_ms: step.duration_ms,
                from: percent(start, length).min(99.4),
                width: percent(end - start, length).max(0.6),
            }
        });
    let breaks = breaks
        .into_iter()
        .map(|from| (percent(from, length), percent(longest_rest, length)))
        .collect();
    Timeline { rows: rows.collect(), left_out, most_at_once, shares, breaks }
}

#[cfg(test)]
mod tests {
    use tribunal_core::time::Timestamp;

    use super::*;

    fn step(role: Option<&str>, start: i64, length: u128) -> StepReport {
        StepReport {
            number: 1,
            key: "step".to_owned(),
            title: String::new(),
            role: role.map(str::to_owned),
            status: StepStatus::Done,
            detail: String::new(),
            started_at: Some(Timestamp(start)),
            duration_ms: Some(length),
            usage: Usage::default(),
            workers: Vec::new(),
            turns: Vec::new(),
            logs: Vec::new(),
        }
    }

    #[test]
    fn time_is_counted_once_and_a_long_wait_is_squeezed() {
        let steps = [
            step(Some("developer"), 0, 600),
            step(None, 400, 400),
            step(Some("reviewer"), 1_000_800, 200),
        ];
        let timeline = draw(&steps, 10);
        assert_eq!(timeline.shares.map(|share| share.milliseconds), [600, 200, 200, 1_000_000]);
        assert_eq!((timeline.most_at_once, timeline.breaks), (2, vec![(76.92, 3.85)]));
        let bars: Vec<_> = timeline.rows.iter().map(|row| (row.from, row.width)).collect();
        assert_eq!(bars, [(0.0, 57.69), (38.46, 38.46), (80.77, 19.23)]);
    }
}
