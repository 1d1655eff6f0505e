//! What a model remembers of a training column.

use serde::{Deserialize, Serialize};

use crate::input::{Number, Threshold, Time, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub time: Option<Time>,
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Numbers {
        integer: bool,
    },
    /// ID3's numbers: level `i` is `(edges[i - 1], edges[i]]`, around `nearest[i]` if given.
    Intervals {
        integer: bool,
        edges: Vec<Threshold>,
        nearest: Vec<Number>,
    },
    Categories {
        ordered: bool,
        levels: Vec<Value>,
        /// Numbers that count as a level at prediction, ascending, each with that level's position.
        aliases: Vec<(Number, u32)>,
    },
    /// Categories that the tree does not test, and whose levels were therefore not saved.
    Withheld {
        ordered: bool,
        value_type: ValueType,
    },
}

/// The type of a column's values. Dates and times are integers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueType {
    Text,
    Boolean,
    Integer,
    Float,
    Bytes,
    Mixed,
}

impl Kind {
    /// Categories as they are in training, where they have no aliases.
    pub(crate) fn categories(ordered: bool, levels: Vec<Value>) -> Self {
        Self::Categories { ordered, levels, aliases: Vec::new() }
    }
}

impl ValueType {
    fn of(value: &Value) -> Self {
        match value {
            Value::Boolean(_) => Self::Boolean,
            Value::Number(Number::Integer(_)) => Self::Integer,
            Value::Number(Number::Float(_)) => Self::Float,
            Value::Text(_) => Self::Text,
            Value::Bytes(_) => Self::Bytes,
        }
    }

    /// The type of a column that holds both.
    fn common(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            _ => Self::Mixed,
        }
    }
}

impl Feature {
    pub fn value_type(&self) -> ValueType {
        match &self.kind {
            Kind::Numbers { integer } | Kind::Intervals { integer, .. } => {
                if *integer {
                    ValueType::Integer
                } else {
                    ValueType::Float
                }
            }
            Kind::Categories { levels, .. } => levels
                .iter()
                .map(ValueType::of)
                .reduce(ValueType::common)
                .unwrap_or(ValueType::Text),
            Kind::Withheld { value_type, .. } => *value_type,
        }
    }

    /// How many levels a test on this feature can name.
    pub fn levels(&self) -> usize {
        match &self.kind {
            Kind::Numbers { .. } | Kind::Withheld { .. } => 0,
            Kind::Intervals { edges, .. } => edges.len() + 1,
            Kind::Categories { levels, .. } => levels.len(),
        }
    }
}
