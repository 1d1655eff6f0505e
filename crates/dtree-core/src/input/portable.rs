//! Columns as they travel between processes.

use serde::{Deserialize, Serialize};

use super::{
    Categories, Codes, Column, Data, Domain, MISSING, Number, Numbers, Recoded, Time, Value,
};

/// A [`Column`] in plain vectors, which serde can write.
#[derive(Serialize, Deserialize)]
pub enum SerializedColumn {
    Numbers {
        keys: Vec<Option<u64>>,
        domain: Domain,
        time: Option<Time>,
    },
    Categories {
        codes: Vec<i32>,
        levels: Vec<Value>,
        ordered: bool,
        declared: bool,
        time: Option<Time>,
    },
}

impl From<Column> for SerializedColumn {
    fn from(Column { data, time }: Column) -> Self {
        match data {
            Data::Numbers(numbers) => {
                Self::Numbers { keys: numbers.keys(0..numbers.len), domain: numbers.domain(), time }
            }
            Data::Categories(Categories { codes, levels, ordered, declared }) => {
                let table = (0..levels.len() as u32).chain([MISSING as u32]).collect();
                let codes = Recoded::new(codes, table)
                    .to_vec(false)
                    .into_iter()
                    .map(u32::cast_signed)
                    .collect();
                Self::Categories { codes, levels: levels.to_vec(), ordered, declared, time }
            }
        }
    }
}

impl From<SerializedColumn> for Column {
    fn from(portable: SerializedColumn) -> Self {
        match portable {
            SerializedColumn::Numbers { keys, domain, time } => {
                let (unit, tick) = match domain {
                    Domain::Signed { tick } => (Domain::Signed { tick: 1 }, tick),
                    other => (other, 1),
                };
                let numbers: Vec<Option<Number>> =
                    keys.into_iter().map(|key| key.map(|key| unit.number(key))).collect();
                Self {
                    data: Data::Numbers(Numbers { tick, ..Numbers::from_numbers(&numbers) }),
                    time,
                }
            }
            SerializedColumn::Categories { codes, levels, ordered, declared, time } => Self {
                data: Data::Categories(Categories {
                    codes: Codes::narrowed(&codes, levels.len()),
                    levels: levels.into(),
                    ordered,
                    declared,
                }),
                time,
            },
        }
    }
}
