//! A model's predictions for new rows, as arrays.

use dtree_core::predict;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::Model;
use crate::column::Column;
use crate::error::to_python;
use crate::threads;

/// Fewer rows are predicted on the calling thread.
const PARALLEL_ROWS: usize = 1 << 13;

/// SciPy's `data`, `indices` and `indptr`.
type SparseRows<'py> =
    (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<usize>>);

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
        work: impl FnOnce(&predict::Predictor) -> T + Send,
    ) -> PyResult<T> {
        let (model, used_features) = (&self.model.get().cached, self.model.get().used_features());
        let columns = used_features
            .iter()
            .copied()
            .zip(self.columns.iter().map(|column| &column.get().0))
            .collect();
        let job = |parallel| {
            model.predictor(columns, self.rows, parallel).map(|predictor| {
                let unknown = used_features.iter().zip(&self.columns).filter(|&(&feature, _)| {
                    self.on_unknown.is_some() && !predictor.has_known_value(feature)
                });
                (work(&predictor), Vec::from_iter(unknown))
            })
        };
        let (result, unknown) =
            threads::without_gil(py, self.n_jobs, self.rows >= PARALLEL_ROWS, job)?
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
        write: impl FnOnce(&predict::Predictor, &mut [T]) + Send,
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
        self.fill(py, 1, |predictor, out| predictor.write_values(out))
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
        self.fill(py, self.model.get().classes(), |predictor, out| {
            predictor.write_probabilities(out)
        })
    }

    /// Every node that a row reaches or, with `only_ends`, ends at.
    fn visits<'py>(&self, py: Python<'py>, only_ends: bool) -> PyResult<SparseRows<'py>> {
        let visits = self.run(py, |predictor| predictor.visits(only_ends))?.map_err(to_python)?;
        Ok((
            visits.shares.into_pyarray(py),
            visits.nodes.into_pyarray(py),
            visits.starts.into_pyarray(py),
        ))
    }

    /// Node after node, the five sums of a [`predict::NodeVisit`].
    fn endings<'py>(
        &self,
        py: Python<'py>,
        targets: PyReadonlyArray1<'py, f64>,
        weights: PyReadonlyArray1<'py, f64>,
        predictions: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (targets, weights) = (targets.as_slice()?, weights.as_slice()?);
        let predictions = predictions.as_slice()?;
        let endings = self.run(py, |predictor| predictor.endings(targets, weights, predictions))?;
        let sums = |end: predict::NodeVisit| {
            [end.rows, end.weight, end.correct, end.error, end.squared_error]
        };
        Ok(PyArray1::from_iter(py, endings.into_iter().flat_map(sums)))
    }
}
