//! A fitted model: its structure as plain tuples, and its predictions as arrays.

use std::sync::OnceLock;

use dtree_core::input::{Number, Threshold};
use dtree_core::tree::{self, Missing, Rule, Split, Test};
use dtree_core::{Feature, Kind, Size, ValueType};
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::column::{Column, number_to_python, value_to_python};
use crate::error::{from_json, to_python};
use crate::threads;

/// Fewer rows are predicted on the calling thread.
const PARALLEL_ROWS: usize = 1 << 13;

type Object<'py> = Bound<'py, PyAny>;
/// A threshold's number, and whether it is compared in 32 bits.
type ThresholdTuple<'py> = (Object<'py>, bool);
/// Name, JSON of its time, kind, type, levels or ID3's nearest values, ID3's edges, and aliases.
pub type FeatureTuple<'py> = (
    String,
    String,
    &'static str,
    &'static str,
    Vec<Object<'py>>,
    Vec<ThresholdTuple<'py>>,
    Vec<(f64, u32)>,
);
type PathTuple = (f64, usize, f64, Option<f64>, Option<f64>);
type Coordinates<'py> =
    (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<usize>>);

#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Model {
    model: dtree_core::Model,
    used_features: OnceLock<Vec<usize>>,
}

impl From<dtree_core::Model> for Model {
    fn from(model: dtree_core::Model) -> Self {
        Self { used_features: OnceLock::new(), model }
    }
}

#[pymethods]
impl Model {
    /// The model, and the JSON of the record saved with it.
    #[staticmethod]
    fn from_json(py: Python<'_>, json: &[u8]) -> PyResult<(Self, String)> {
        let (model, record) =
            py.detach(|| dtree_core::Model::from_json(json)).map_err(to_python)?;
        Ok((model.into(), record.to_string()))
    }

    fn to_json(&self, py: Python<'_>, record: &str) -> PyResult<String> {
        let record = serde_json::from_str(record).map_err(from_json)?;
        Ok(py.detach(|| self.model.to_json(&record)))
    }

    #[getter]
    fn used_features(&self) -> &[usize] {
        self.used_features.get_or_init(|| self.model.used_features())
    }

    #[getter]
    fn leaves(&self) -> usize {
        self.model.tree.leaves()
    }

    #[getter]
    fn depth(&self) -> usize {
        self.model.tree.depth()
    }

    #[getter]
    fn node_count(&self) -> usize {
        self.model.tree.nodes.len()
    }

    #[getter]
    fn classes(&self) -> usize {
        self.model.classes
    }

    /// The training rows, as the root counts them.
    #[getter]
    fn rows(&self) -> f64 {
        self.model.tree.nodes[0].summary.rows
    }

    /// How many categories a tested `feature` has. A numeric one has none.
    fn category_count(&self, feature: usize) -> usize {
        match self.model.features.get(feature).map(|feature| &feature.kind) {
            Some(Kind::Categories { levels, .. }) => levels.len(),
            _ => 0,
        }
    }

    /// Whether a training row lacked `feature` at some split on it.
    fn saw_missing(&self, feature: usize) -> bool {
        let mut splits = self.model.tree.nodes.iter().filter_map(|node| node.split.as_ref());
        splits.any(|split| split.saw_missing && split.test.feature as usize == feature)
    }

    /// The factor of each class, and whether rows had weights that are not counts.
    #[getter]
    fn weighting(&self) -> (Vec<f64>, bool) {
        let weighting = &self.model.weighting;
        (weighting.class_weights.clone(), weighting.has_sampling_weights)
    }

    /// As JSON.
    #[getter]
    fn impurity(&self) -> PyResult<String> {
        serde_json::to_string(&self.model.impurity).map_err(from_json)
    }

    fn names(&self) -> Vec<&str> {
        self.model.features.iter().map(|feature| feature.name.as_str()).collect()
    }

    fn importances(&self) -> Vec<f64> {
        self.model.importances()
    }

    fn features<'py>(&self, py: Python<'py>) -> PyResult<Vec<FeatureTuple<'py>>> {
        self.model.features.iter().map(|feature| feature_to_python(py, feature)).collect()
    }

    /// For each node: rows, weight, impurity, values, majority class, and split.
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let convert = |tree::Node { summary, split, .. }: &tree::Node| {
            let split = split.as_ref().map(|split| split_to_python(py, split)).transpose()?;
            let impurity = summary.impurity(self.model.impurity) / summary.weight;
            (
                summary.rows,
                summary.weight,
                impurity,
                summary.values.as_slice(),
                summary.majority(),
                split,
            )
                .into_bound_py_any(py)
        };
        self.model.tree.nodes.iter().map(convert).collect()
    }

    fn path(&self) -> Vec<PathTuple> {
        let steps = self.model.path().into_iter();
        steps
            .map(|step| {
                (step.alpha, step.leaves, step.training_loss, step.cv_loss, step.standard_error)
            })
            .collect()
    }

    fn pruned_to_alpha(&self, alpha: f64) -> Self {
        self.model.pruned(Size::Alpha(alpha)).into()
    }

    fn pruned_to_leaves(&self, py: Python<'_>, leaves: usize) -> Self {
        py.detach(|| self.model.pruned(Size::Leaves(leaves))).into()
    }
}

/// A model, and new rows for it: a column for each of its `used_features`.
#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Predictor {
    model: Py<Model>,
    columns: Vec<Py<Column>>,
    #[pyo3(get)]
    rows: usize,
    n_jobs: Option<isize>,
    /// Called with the model, a feature and its column, if the column holds no known value.
    on_unknown: Option<Py<PyAny>>,
}

impl Predictor {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&tree::Predictor) -> T + Send,
    ) -> PyResult<T> {
        let (model, used_features) = (&self.model.get().model, self.model.get().used_features());
        let columns = used_features
            .iter()
            .copied()
            .zip(self.columns.iter().map(|column| &column.get().0))
            .collect();
        let job = |parallel| {
            tree::Predictor::new(model, columns, self.rows, parallel).map(|predictor| {
                let unknown = used_features.iter().zip(&self.columns).filter(|&(&feature, _)| {
                    self.on_unknown.is_some() && !predictor.has_known_value(feature)
                });
                (work(&predictor), Vec::from_iter(unknown))
            })
        };
        let (result, unknown) = threads::briefly(py, self.n_jobs, self.rows >= PARALLEL_ROWS, job)?
            .map_err(to_python)?;
        if let Some(report) = &self.on_unknown {
            for (feature, column) in unknown {
                report.call1(py, (&self.model, feature, column))?;
            }
        }
        Ok(result)
    }

    fn fill<'py, T: Element>(
        &self,
        py: Python<'py>,
        width: usize,
        write: impl FnOnce(&tree::Predictor, &mut [T]) + Send,
    ) -> PyResult<Bound<'py, PyArray1<T>>> {
        // NumPy's own call raises MemoryError where an allocation fails.
        let array = numpy::get_array_module(py)?
            .call_method1("empty", (self.rows * width, T::get_dtype(py)))?
            .cast_into::<PyArray1<T>>()?;
        let mut guard = array.readwrite();
        let out = guard.as_slice_mut()?;
        self.run(py, |predictor| write(predictor, out))?;
        drop(guard);
        Ok(array)
    }
}

#[pymethods]
impl Predictor {
    #[new]
    #[pyo3(signature = (model, columns, rows, n_jobs, on_unknown=None))]
    fn new(
        model: Py<Model>,
        columns: Vec<Py<Column>>,
        rows: usize,
        n_jobs: Option<isize>,
        on_unknown: Option<Py<PyAny>>,
    ) -> Self {
        Self { model, columns, rows, n_jobs, on_unknown }
    }

    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<isize>>> {
        self.fill(py, 1, |predictor, out| predictor.write_answers(out, |node| node as isize))
    }

    fn means<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let nodes = &self.model.get().model.tree.nodes;
        self.fill(py, 1, |predictor, out| {
            predictor.write_answers(out, |node| nodes[node].summary.values[0])
        })
    }

    /// The entry of `labels` for each row's class.
    fn classes<'py>(
        &self,
        py: Python<'py>,
        labels: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let labels = labels.as_slice()?;
        self.fill(py, 1, |predictor, out| predictor.write_classes(out, labels))
    }

    /// Row after row.
    fn probabilities<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.fill(py, self.model.get().model.classes, |predictor, out| {
            predictor.write_probabilities(out)
        })
    }

    /// Shares, rows and nodes: of every node that a row reaches or, with `only_ends`, ends at.
    fn visits<'py>(&self, py: Python<'py>, only_ends: bool) -> PyResult<Coordinates<'py>> {
        let visits = self.run(py, |predictor| predictor.endings(only_ends))?;
        let (shares, (rows, nodes)): (Vec<_>, (Vec<_>, Vec<_>)) =
            visits.into_iter().map(|visit| (visit.share, (visit.row, visit.node))).unzip();
        Ok((shares.into_pyarray(py), rows.into_pyarray(py), nodes.into_pyarray(py)))
    }
}

pub fn feature_to_python<'py>(py: Python<'py>, feature: &Feature) -> PyResult<FeatureTuple<'py>> {
    let (mut values, mut bounds, mut other_widths) = (Vec::new(), Vec::new(), Vec::new());
    match &feature.kind {
        Kind::Numbers { .. } | Kind::Withheld { .. } => {}
        Kind::Intervals { edges, nearest, .. } => {
            let number = |&number: &Number| number_to_python(py, number);
            let edge = |&edge: &Threshold| threshold_to_python(py, edge);
            values = nearest.iter().map(number).collect::<PyResult<_>>()?;
            bounds = edges.iter().map(edge).collect::<PyResult<_>>()?;
        }
        Kind::Categories { levels, aliases, .. } => {
            values =
                levels.iter().map(|level| value_to_python(py, level)).collect::<PyResult<_>>()?;
            other_widths = aliases.iter().map(|&(alias, level)| (alias.to_f64(), level)).collect();
        }
    }
    let kind = match feature.kind {
        Kind::Numbers { .. } | Kind::Intervals { .. } => "numeric",
        Kind::Categories { ordered: true, .. } | Kind::Withheld { ordered: true, .. } => "ordered",
        Kind::Categories { .. } | Kind::Withheld { .. } => "categorical",
    };
    let value_type = match feature.value_type() {
        ValueType::Text => "text",
        ValueType::Boolean => "boolean",
        ValueType::Integer => "integer",
        ValueType::Float => "float",
        ValueType::Bytes => "bytes",
        ValueType::Mixed => "mixed",
    };
    let time = serde_json::to_string(&feature.time).map_err(from_json)?;
    Ok((feature.name.clone(), time, kind, value_type, values, bounds, other_widths))
}

fn threshold_to_python(py: Python<'_>, threshold: Threshold) -> PyResult<ThresholdTuple<'_>> {
    Ok((number_to_python(py, threshold.number())?, matches!(threshold, Threshold::Float32(_))))
}

fn test_to_python<'py>(py: Python<'py>, Test { feature, rule }: &Test) -> PyResult<Object<'py>> {
    match rule {
        Rule::Cut(cut) => {
            (feature, "cut", threshold_to_python(py, cut.value)?).into_bound_py_any(py)
        }
        Rule::Known => (feature, "known", py.None()).into_bound_py_any(py),
        Rule::Subsets(sides) => (feature, "subsets", sides).into_bound_py_any(py),
        Rule::Each(levels) => (feature, "each", levels).into_bound_py_any(py),
    }
}

fn split_to_python<'py>(py: Python<'py>, split: &Split) -> PyResult<Object<'py>> {
    let missing = match split.missing {
        Missing::Child(child) => child.into_bound_py_any(py),
        Missing::Blend => "blend".into_bound_py_any(py),
        Missing::Stop => "stop".into_bound_py_any(py),
    }?;
    let surrogate = |other: &tree::Surrogate| {
        Ok((
            test_to_python(py, &other.test)?,
            other.flipped,
            other.agreement,
            other.adjusted_agreement,
        ))
    };
    let surrogates = split.surrogates.iter().map(surrogate).collect::<PyResult<Vec<_>>>()?;
    (test_to_python(py, &split.test)?, missing, split.saw_missing, split.gain, surrogates)
        .into_bound_py_any(py)
}
