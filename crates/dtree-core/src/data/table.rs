//! The encoded training table.

use std::sync::OnceLock;

use super::discretise::discretised;
use super::encode::{Encoded, Encoding, Stored, encode, encoding_bytes};
use super::feature::Kind;
use super::layout::Layout;
use super::rank::{Entry, codes_by_row};
use super::training::{Input, Target, check_cells};
use crate::input::{Consumer, Data, code_small_integers};
use crate::memory::ensure_memory;
use crate::parallel::{by_stretches, map_each};
use crate::params::{Algorithm, Params};
use crate::tree::route::Source;
use crate::{Control, Result};

/// Only a table without sorted lists is ever sent to another process.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Table {
    pub rows: usize,
    pub columns: Vec<Encoding>,
    pub layout: Layout,
    pub planes: Vec<Vec<u32>>,
    #[serde(skip)]
    pub lists: Vec<Vec<Entry>>,
    /// The codes of each list by row, which only pruning asks for.
    #[serde(skip)]
    listed_codes: Vec<OnceLock<Vec<u32>>>,
}

impl Table {
    pub fn encode(
        mut inputs: Vec<Input>,
        target: &Target,
        weights: Option<&[f64]>,
        params: &Params,
        control: &Control,
    ) -> Result<Self> {
        let columns = inputs.len();
        let (rows, classes) = (target.rows(), target.class_weights().len());
        let parallel = params.kernel.is_task(rows, columns / 4);
        // Every number takes at least a byte once it is coded, so a hopeless table is refused at once.
        let numeric = inputs.iter().filter(|input| matches!(input.column.data, Data::Numbers(_)));
        ensure_memory(rows * numeric.count(), "encoding the table")?;
        let categorical = inputs.iter_mut().filter(|input| input.categorical);
        code_small_integers(categorical.map(|input| &mut input.column), parallel);
        let encode_column = |input: Input| {
            control.check()?;
            let at_once = rayon::current_num_threads().min(columns);
            ensure_memory(at_once * encoding_bytes(&input, params), "encoding the table")?;
            let encoded = encode(&input, weights, params);
            let Encoding { feature, levels, .. } = &encoded.encoding;
            let is_discretised = matches!(
                (params.algorithm, &feature.kind),
                (Algorithm::Id3 { .. }, Kind::Numbers { .. })
            );
            if is_discretised || !encoded.is_sorted() {
                check_cells(&feature.name, *levels as usize, classes)?;
            }
            if !is_discretised {
                return Ok(encoded);
            }
            ensure_memory(
                at_once * 20 * (*levels as usize * (classes + 2) + rows),
                "discretising",
            )?;
            discretised(encoded, target, weights, control)
        };
        let encoded =
            map_each(parallel, inputs, encode_column).into_iter().collect::<Result<_>>()?;
        Self::pack(encoded, rows, parallel, control)
    }

    pub fn pack(
        encoded: Vec<Encoded>,
        rows: usize,
        parallel: bool,
        control: &Control,
    ) -> Result<Self> {
        let shape = |column: &Encoded| (column.encoding.slots(), column.is_sorted());
        let layout = Layout::new(&encoded.iter().map(shape).collect::<Vec<_>>());
        ensure_memory(rows * layout.planes.len() * size_of::<u32>(), "packing the table")?;
        let planes = map_each(parallel, &layout.planes, |columns| {
            by_stretches(parallel, rows, |first, words| {
                for &column in columns.iter().filter(|_| control.check().is_ok()) {
                    if let Stored::Counted(codes) = &encoded[column].stored {
                        let shift = layout.fields[column].shift;
                        codes.write(first, words, move |word, code| *word |= code << shift);
                    }
                }
            })
        });
        control.check()?;
        let (mut columns, mut lists) = (Vec::new(), Vec::new());
        for Encoded { encoding, stored } in encoded {
            columns.push(encoding);
            if let Stored::Sorted(list) = stored {
                lists.push(list);
            }
        }
        let listed_codes = vec![OnceLock::new(); lists.len()];
        Ok(Self { rows, columns, layout, planes, lists, listed_codes })
    }

    /// The outline of a table whose rows are elsewhere.
    pub fn without_rows(columns: Vec<Encoding>) -> Self {
        let layout =
            Layout::new(&Vec::from_iter(columns.iter().map(|column| (column.slots(), false))));
        let planes = vec![Vec::new(); layout.planes.len()];
        Self { rows: 0, columns, layout, planes, lists: Vec::new(), listed_codes: Vec::new() }
    }

    /// A table of the same columns with other rows.
    pub fn with_rows(&self, planes: Vec<Vec<u32>>, rows: usize) -> Self {
        Self { rows, planes, ..Self::without_rows(self.columns.clone()) }
    }

    /// The words that hold a column's codes.
    fn words(&self, column: usize) -> &[u32] {
        match self.layout.lists[column] {
            Some(list) => self.listed_codes[list].get_or_init(|| codes_by_row(&self.lists[list])),
            None => &self.planes[self.layout.fields[column].plane],
        }
    }

    pub fn has_missing(&self) -> bool {
        self.columns.iter().any(|column| column.has_missing)
    }

    pub fn is_missing_everywhere(&self, row: usize) -> bool {
        let code = |column: usize| self.layout.fields[column].code(self.words(column)[row]);
        (0..self.columns.len()).all(|column| code(column) == self.levels(column))
    }
}

impl Source for Table {
    fn levels(&self, feature: usize) -> u32 {
        self.columns[feature].levels
    }

    #[inline]
    fn by_code<C: Consumer<u32>>(
        &self,
        feature: usize,
        map: impl Fn(u32) -> u32,
        consumer: C,
    ) -> C::Output {
        let field = self.layout.fields[feature];
        let plane = self.words(feature);
        consumer.run(move |row| map(field.code(plane[row])))
    }
}
