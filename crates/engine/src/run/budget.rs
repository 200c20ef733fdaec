//! What the next turn may spend: the least that the run's budget and its batch's allow.

use tribunal_core::Error;
use tribunal_core::budget::Spent;
use tribunal_core::ids::BatchId;

use super::{Flow, Halt, Run};

#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// Nothing if dollars do not bound the turn.
    pub dollars: Option<f64>,
    /// Whether that is only a part of what is left.
    pub is_share: bool,
    is_the_batchs: bool,
}

impl Run {
    /// Turns that run together share what is left, so that they cannot overdraw it together.
    pub(super) fn allowance(&self, on_subscription: bool) -> Flow<Allowance> {
        let share = |left: Option<f64>, sharers: u32, is_the_batchs| Allowance {
            dollars: left.map(|dollars| dollars / f64::from(sharers)),
            is_share: sharers > 1,
            is_the_batchs,
        };
        let sharers = self.callers.at_least_one().min(self.limits.jobs);
        let left = self.limits.allowance(&self.usage(), on_subscription);
        let own = share(left.map_err(|spent| self.out_of(&spent))?, sharers, false);
        let Some((batch, limits)) = self.journal.batch_of(&self.id)? else { return Ok(own) };
        let left = limits
            .allowance(&self.journal.batch_usage(&batch)?, on_subscription)
            .map_err(|spent| Halt::Paused(batch_is_out_of(&batch, &spent)))?;
        let sharers = sharers.saturating_mul(self.shared.runs.at_least_one()).min(limits.jobs);
        let common = share(left, sharers, true);
        let most = |allowance: Allowance| allowance.dollars.unwrap_or(f64::INFINITY);
        Ok(if most(common) < most(own) { common } else { own })
    }

    /// For a turn that stopped at all that was left.
    pub(super) fn used_up(&self, allowance: Allowance) -> Flow<Halt> {
        let (limits, used, batch) = match self.journal.batch_of(&self.id)? {
            Some((batch, limits)) if allowance.is_the_batchs => {
                (limits, self.journal.batch_usage(&batch)?, Some(batch))
            }
            _ => (self.limits.clone(), self.usage(), None),
        };
        let spent = Spent::Dollars { limit: limits.budget_usd, spent: limits.spent(&used) };
        Ok(batch.map_or(self.out_of(&spent), |batch| Halt::Paused(batch_is_out_of(&batch, &spent))))
    }

    fn out_of(&self, spent: &Spent) -> Halt {
        let way_out = format!("`tribunal resume {} {}`", self.id, doubled(spent));
        Halt::Paused(Error::failed(spent.to_string()).hint(way_out))
    }
}

pub fn batch_is_out_of(batch: &BatchId, spent: &Spent) -> Error {
    Error::failed(format!("in batch {batch}, {spent}"))
        .hint(format!("`tribunal batch --resume {batch} {}`", doubled(spent)))
}

fn doubled(spent: &Spent) -> String {
    match *spent {
        Spent::Turns { limit } => format!("--max-turns {}", limit.saturating_mul(2)),
        Spent::Dollars { limit, spent } => {
            format!("--budget-usd {}", (limit.max(spent) * 2.0).ceil())
        }
    }
}
