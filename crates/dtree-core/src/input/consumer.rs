//! Loops over a column, written once and compiled for each of its types.

/// A loop that is handed the function that reads a row, whatever the column's type.
pub trait Consumer<T> {
    type Output;

    fn run(self, read: impl Fn(usize) -> T) -> Self::Output;
}

/// Reads these rows into a list.
pub struct Collect<I>(pub I);

impl<T, I: Iterator<Item = usize>> Consumer<T> for Collect<I> {
    type Output = Vec<T>;

    #[inline]
    fn run(self, read: impl Fn(usize) -> T) -> Vec<T> {
        self.0.map(read).collect()
    }
}
