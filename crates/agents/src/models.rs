//! What each model costs and how much it can hold, from the table that ships with the binary.

use std::sync::LazyLock;

use tribunal_core::backend::{Prices, Tokens};

const TABLE: &str = include_str!("../data/models.tsv");

#[derive(Clone, Copy)]
pub struct Model {
    pub provider: &'static str,
    names: &'static str,
    context_tokens: Option<u32>,
    prices: Prices,
    /// A size of input, and the prices of a request that is larger.
    long: Option<(u64, Prices)>,
}

static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| TABLE.lines().filter_map(row).collect());

fn row(line: &'static str) -> Option<Model> {
    let cells = Vec::from_iter(line.split('\t'));
    let number = |at: usize| cells.get(at)?.parse::<f64>().ok();
    let prices = |at: usize| {
        let (cache_read, cache_write) = (number(at + 2), number(at + 3));
        Some(Prices { input: number(at)?, output: number(at + 1)?, cache_read, cache_write })
    };
    Some(Model {
        prices: prices(3)?,
        provider: cells[0],
        names: cells[1],
        context_tokens: cells[2].parse().ok(),
        long: number(7).map(|size| size as u64).zip(prices(8)),
    })
}

/// The provider's own entry, or else the dearest of that name. A dated name is its model's.
pub fn find(provider: Option<&str>, name: &str) -> Option<Model> {
    let name = name.to_lowercase();
    let is_of_a_date = |c: char| c.is_ascii_digit() || c == '-';
    let undated = name.rsplit_once("-20").filter(|(_, date)| date.chars().all(is_of_a_date));
    [Some(&*name), undated.map(|(name, _)| name)].into_iter().flatten().find_map(|name| {
        let named = MODELS.iter().filter(|it| it.names.split(' ').any(|it| it == name));
        let rank = |it: &&Model| (Some(it.provider) == provider, (it.prices.output * 1e6) as u64);
        named.max_by_key(rank).copied()
    })
}

/// For a model that the table lacks: the highest of each price, at its provider if that is known.
pub fn dearest(provider: Option<&str>) -> Prices {
    let models = MODELS.iter().filter(|it| provider.is_none_or(|own| own == it.provider));
    let all =
        models.flat_map(|it| it.long.map(|(_, prices)| prices).into_iter().chain([it.prices]));
    let most = |price: fn(Prices) -> Option<f64>| all.clone().filter_map(price).fold(0.0, f64::max);
    let input = most(|it| Some(it.input));
    Prices {
        input,
        output: most(|it| Some(it.output)),
        cache_read: Some(most(|it| it.cache_read)),
        cache_write: Some(most(|it| it.cache_write).max(input)),
    }
}

/// What one request is counted at, where nobody has said what it cost.
pub fn estimate(provider: Option<&str>, name: &str, tokens: Tokens) -> f64 {
    find(provider, name).map_or_else(|| dearest(provider).of(tokens), |model| model.cost_of(tokens))
}

impl Model {
    /// As much as it takes at its usual prices.
    pub fn usual_context(&self) -> Option<u32> {
        let dearer_from = self.long.and_then(|(size, _)| u32::try_from(size).ok());
        Some(self.context_tokens?.min(dearer_from.unwrap_or(u32::MAX)))
    }

    pub fn cost_of(&self, tokens: Tokens) -> f64 {
        let long = self.long.filter(|(size, _)| tokens.all_input() > *size);
        long.map_or(self.prices, |(_, prices)| prices).of(tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_an_unknown_model_costs_no_less_than_any() {
        assert_eq!(MODELS.len(), TABLE.lines().filter(|it| !it.starts_with('#')).count());
        let tokens = Tokens { input: 900_000, output: 1000, ..Tokens::default() };
        for model in MODELS.iter() {
            assert!(estimate(Some(model.provider), "new", tokens) >= model.cost_of(tokens));
        }
    }

    #[test]
    fn a_date_names_the_same_model_and_a_suffix_does_not() {
        let price = |name| find(Some("openai"), name).map(|it| it.prices);
        assert_eq!(price("GPT-6.3-astra-2026-12-11"), Some(price("gpt-6.3-astra").unwrap()));
        assert_eq!(price("gpt-6.3-astra-ultra"), None);
    }

    #[test]
    fn a_long_request_costs_more_for_each_token() {
        let cost = |input| estimate(None, "gpt-6.3-astra", Tokens { input, ..Tokens::default() });
        assert!(cost(400_000) > 5.0 * cost(100_000));
    }
}
