//! Partitions and their driver. Python carries the messages between them.

use std::sync::{Arc, Mutex};

use dtree_core::Control;
use dtree_core::distributed::{self, Message, TableSummary};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::to_python;
use crate::model::Model;
use crate::threads;
use crate::training::{Training, read_params};

/// Runs `work` without the GIL. A worker brings its own threads, and runs a task on each.
fn task<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Control) -> dtree_core::Result<T> + Send,
) -> PyResult<T> {
    let pool = threads::own_pool()?;
    py.detach(|| pool.install(|| work(&Control::default()))).map_err(to_python)
}

fn as_slices(messages: &[PyBackedBytes]) -> Vec<&[u8]> {
    messages.iter().map(|message| &**message).collect()
}

/// A partition of the rows, which Dask keeps on a worker and may pickle.
#[pyclass(frozen, module = "dtree_rs._core")]
pub struct Partition(distributed::Partition);

#[pymethods]
impl Partition {
    #[new]
    fn unpickle(state: &[u8]) -> PyResult<Self> {
        distributed::Partition::from_bytes(state).map(Self).map_err(to_python)
    }

    fn __getnewargs__(&self) -> (Message,) {
        (self.0.to_bytes(),)
    }

    /// The size of the rows, by which a scheduler judges the cost of moving the partition.
    fn __sizeof__(&self) -> usize {
        self.0.bytes()
    }

    #[staticmethod]
    fn of(py: Python<'_>, training: &mut Training) -> PyResult<Self> {
        let training = training.take()?;
        task(py, |_| distributed::Partition::new(training)).map(Self)
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn at_offset(&self, offset: usize, ids: Vec<u16>, class_weights: Vec<f64>) -> PyResult<Self> {
        self.0.at_offset(offset, &ids, class_weights).map(Self).map_err(to_python)
    }

    fn advance(&self, py: Python<'_>, message: &[u8]) -> PyResult<Self> {
        task(py, |_| self.0.advance(message)).map(Self)
    }

    fn answer(&self, py: Python<'_>, request: &[u8]) -> PyResult<Message> {
        task(py, |control| self.0.answer(request, control))
    }

    fn merge(
        &self,
        py: Python<'_>,
        request: &[u8],
        replies: Vec<PyBackedBytes>,
    ) -> PyResult<Message> {
        task(py, |_| self.0.merge(request, &as_slices(&replies)))
    }

    fn finish(&self, py: Python<'_>, job: &[u8], exports: Vec<PyBackedBytes>) -> PyResult<Message> {
        task(py, |control| self.0.finish(job, &as_slices(&exports), control))
    }
}

/// A Python object with the methods of a cluster, and the exception that one of them raised.
struct Cluster(Py<PyAny>, Arc<Mutex<Option<PyErr>>>);

impl Cluster {
    fn call(
        &self,
        method: &str,
        argument: impl for<'py> IntoPyObject<'py>,
    ) -> dtree_core::Result<Vec<Message>> {
        let call = |py: Python<'_>| {
            let replies: Option<Vec<PyBackedBytes>> =
                self.0.call_method1(py, method, (argument,))?.extract(py)?;
            Ok(replies.iter().flatten().map(|reply| reply.to_vec()).collect())
        };
        Python::attach(call).map_err(|error| {
            *self.1.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Some(error);
            dtree_core::Error::Cancelled
        })
    }
}

impl distributed::Cluster for Cluster {
    fn ask(&self, request: Message) -> dtree_core::Result<Vec<Message>> {
        self.call("ask", request)
    }

    fn advance(&self, message: Message) -> dtree_core::Result<()> {
        self.call("advance", message).map(drop)
    }

    fn finish(&self, jobs: Vec<(Message, Message)>) -> dtree_core::Result<Vec<Message>> {
        if jobs.is_empty() { Ok(Vec::new()) } else { self.call("finish", jobs) }
    }
}

/// Trains on the partitions of `cluster`. The driver has one thread of its own, so that partitions
/// follow one tree at a time.
#[pyfunction]
pub fn fit_partitions(
    py: Python<'_>,
    cluster: Py<PyAny>,
    params: &str,
    metadata: (usize, Vec<f64>, bool, bool),
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let params = read_params(params)?;
    let (rows, class_weights, has_weights, has_groups) = metadata;
    let metadata = TableSummary { rows, class_weights, has_weights, has_groups };
    let raised = Arc::default();
    let cluster = Cluster(cluster, Arc::clone(&raised));
    let model = threads::run(py, &threads::new_pool(1)?, progress, move |control| {
        distributed::fit(&cluster, &params, metadata, control)
    });
    let raised = raised.lock().ok().and_then(|mut raised| raised.take());
    raised.map_or(model.map(Model::from), Err)
}
