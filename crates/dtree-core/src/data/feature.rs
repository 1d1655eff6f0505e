//! What a model remembers of a training column.

use serde::{Deserialize, Serialize};

use crate::input::{Number, Time, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Kind {
    Numbers {
        integer: bool,
    },
    /// ID3's numbers: level `i` is `(edges[i - 1], edges[i]]`, around `nearest[i]` if given.
    Intervals {
        integer: bool,
        edges: Vec<Number>,
        nearest: Vec<Number>,
    },
    Categories {
        ordered: bool,
        levels: Vec<Value>,
    },
}

impl Feature {
    /// How many levels a test on this feature can name.
    pub fn levels(&self) -> usize {
        match &self.kind {
            Kind::Numbers { .. } => 0,
            Kind::Intervals { edges, .. } => edges.len() + 1,
            Kind::Categories { levels, .. } => levels.len(),
        }
    }
}
