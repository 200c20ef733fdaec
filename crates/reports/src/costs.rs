//! `cost`, and who did what in a run.

use std::collections::BTreeMap;

use serde::Serialize;
use tribunal_catalog::Catalog;
use tribunal_core::budget::Usage;
use tribunal_core::workers::Dispatch;
use tribunal_core::{Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::{RunRecord, TurnCost};

use crate::Reports;

#[derive(Debug, Serialize)]
pub struct CostReport {
    pub runs: Vec<RunId>,
    pub usage: Usage,
    pub by_role: Vec<CostRow>,
    pub by_department: Vec<CostRow>,
    /// Only the turns that were taken in a meeting.
    pub by_meeting: Vec<CostRow>,
    pub by_backend: Vec<CostRow>,
    /// Only the turns that a worker took.
    pub by_worker: Vec<CostRow>,
}

#[derive(Debug, Serialize)]
pub struct CostRow {
    pub name: String,
    #[serde(flatten)]
    pub usage: Usage,
}

/// A branch of the agent tree: a department, a role in it, or a step that the role took.
#[derive(Debug, Serialize)]
pub struct Branch {
    pub name: String,
    pub usage: Usage,
    pub children: Vec<Branch>,
}

struct Spending {
    turn: TurnCost,
    department: String,
    worker: Option<String>,
}

impl Reports {
    /// Of one run, or of all in this repository.
    pub async fn cost(&self, name: Option<&str>, all: bool) -> Result<CostReport> {
        let records = if all {
            self.journal.runs(Some(&Repo::discover(&self.dir).await?.project()), u32::MAX)?
        } else {
            vec![self.find(name).await?]
        };
        let mut turns = Vec::new();
        for record in &records {
            turns.extend(self.spending(record)?);
        }
        let split = |name_of: fn(&Spending) -> Option<&str>| {
            grouped(turns.iter(), name_of)
                .into_iter()
                .map(|(name, turns)| CostRow { name, usage: sum(&turns) })
                .collect()
        };
        Ok(CostReport {
            runs: records.into_iter().map(|record| record.id).collect(),
            usage: turns.iter().map(|it| it.turn.usage).collect(),
            by_role: split(|it| Some(&it.turn.role)),
            by_department: split(|it| Some(&it.department)),
            by_worker: split(|it| it.worker.as_deref()),
            by_meeting: split(|it| it.turn.step.strip_prefix("meeting/")?.split('/').next()),
            by_backend: split(|it| Some(&it.turn.backend)),
        })
    }

    pub fn agent_tree(&self, record: &RunRecord) -> Result<Vec<Branch>> {
        fn grow(turns: Vec<&Spending>, levels: &[fn(&Spending) -> Option<&str>]) -> Vec<Branch> {
            let Some((level, below)) = levels.split_first() else { return Vec::new() };
            let groups = grouped(turns.into_iter(), *level).into_iter();
            groups
                .map(|(name, turns)| Branch {
                    name,
                    usage: sum(&turns),
                    children: grow(turns, below),
                })
                .collect()
        }
        let turns = self.spending(record)?;
        Ok(grow(
            turns.iter().collect(),
            &[|it| Some(&it.department), |it| Some(&it.turn.role), |it| Some(&it.turn.step)],
        ))
    }

    fn spending(&self, record: &RunRecord) -> Result<Vec<Spending>> {
        let kept = record
            .spec
            .catalog
            .as_ref()
            .map(|digest| self.journal.catalog::<Catalog>(digest))
            .transpose()?;
        let catalog = kept.flatten().unwrap_or_default();
        let department = |turn: &TurnCost| {
            catalog.roles.find(&turn.role).map(|role| role.department.clone()).unwrap_or_default()
        };
        let dispatches = self.journal.dispatches(&record.id, None)?.into_iter();
        let mut workers: BTreeMap<String, String> =
            dispatches.filter_map(|it| Some((it.inputs, it.worker?.name))).collect();
        let spending = |turn: TurnCost| Spending {
            department: department(&turn),
            worker: workers.remove(&Dispatch::inputs_of_turn(turn.number)),
            turn,
        };
        Ok(self.journal.costs(&record.id)?.into_iter().map(spending).collect())
    }
}

fn grouped<'a>(
    turns: impl Iterator<Item = &'a Spending>,
    name_of: fn(&Spending) -> Option<&str>,
) -> BTreeMap<String, Vec<&'a Spending>> {
    let mut groups = BTreeMap::<String, Vec<_>>::new();
    for (name, turn) in turns.filter_map(|turn| Some((name_of(turn)?, turn))) {
        groups.entry(name.to_owned()).or_default().push(turn);
    }
    groups
}

fn sum(turns: &[&Spending]) -> Usage {
    turns.iter().map(|it| it.turn.usage).collect()
}
