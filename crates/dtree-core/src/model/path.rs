//! What a model remembers of its cost-complexity pruning.

/// What a leaf costs, and so what prices are measured in.
#[derive(Clone, Copy, Debug)]
pub enum Cost {
    /// scikit-learn's: impurity, with prices per unit of the root's weight.
    Impurity,
    /// rpart's: errors or squared error, with prices as shares of the root's.
    Risk,
}

/// One of the nested trees that pruning passes through.
#[derive(Clone, Debug)]
pub struct PathStep {
    /// The least price that gives this tree.
    pub alpha: f64,
    pub leaves: usize,
    pub training_loss: f64,
    pub cv_loss: Option<f64>,
    pub standard_error: Option<f64>,
}
