//! One of N parts of the selected mutants, chosen by ID alone.

use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, MutantId, mutant};

const MAX_SHARDS: usize = 1_000_000;

/// `--shard K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Shard {
    /// K, from 1.
    pub index: usize,
    /// N.
    pub count: usize,
}

/// Where the mutants of a shard stand among those of all the shards.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cut {
    #[serde(flatten)]
    pub shard: Shard,
    /// How many mutants all the shards have together.
    pub selected: usize,
    /// A digest of those mutants.
    pub selection_digest: String,
    /// The place among them of each of this shard's, from 0.
    pub places: Vec<usize>,
}

impl Shard {
    pub fn is_sound(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MAX_SHARDS
    }

    /// A sample is chosen by the first bytes of the hash, so the last ones split a sample evenly too.
    pub fn holds(self, id: &MutantId) -> bool {
        let number = u64::from_le_bytes(*id.hashed().last_chunk().expect("it has 32 bytes"));
        number % self.count as u64 + 1 == self.index as u64
    }

    /// This shard's part of `total`, such that all the parts add up to it.
    pub fn part_of(self, total: usize) -> usize {
        total / self.count + usize::from(self.index <= total % self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok();
        let numbers = text.split_once('/');
        let numbers = numbers.and_then(|(index, count)| number(index).zip(number(count)));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(|it| it.is_sound()).ok_or_else(|| {
            format!("write K/N, such as 1/4, where K is from 1 to N and N is at most {MAX_SHARDS}")
        })
    }
}

impl Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl Catalog {
    /// Keeps only the mutants of `shard`. Every source stays, so that each shard finds the same
    /// commands and holds the baseline to the same checks.
    pub(crate) fn cut(&mut self, shard: Shard) -> Cut {
        let selected = self.mutants.len();
        let places = (0..selected).filter(|&it| shard.holds(&self.mutants[it].id));
        let cut = Cut {
            shard,
            selected,
            selection_digest: mutant::digest(&self.mutants),
            places: places.collect(),
        };
        self.mutants.retain(|it| shard.holds(&it.id));
        self.mutants.shrink_to_fit();
        cut
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn all(count: usize) -> impl Iterator<Item = Shard> {
        (1..=count).map(move |index| Shard { index, count })
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_id_is_in_one_shard(id in prop::collection::vec(any::<char>(), 0..20), count in 1..40usize) {
            let id = MutantId(String::from_iter(id).into());
            prop_assert_eq!(all(count).filter(|it| it.holds(&id)).count(), 1);
        }

        #[test]
        fn the_parts_of_a_number_add_up(total in 0..200usize, count in 1..40usize) {
            prop_assert_eq!(all(count).map(|it| it.part_of(total)).sum::<usize>(), total);
        }
    }

    #[test]
    fn shards_are_of_like_size_even_for_ids_that_count_up() {
        let ids = Vec::from_iter((0..4000).map(|it| MutantId(format!("m{it}").into())));
        for shard in all(8) {
            let size = ids.iter().filter(|it| shard.holds(it)).count();
            assert!((420..580).contains(&size), "{shard} has {size}");
        }
    }
}
