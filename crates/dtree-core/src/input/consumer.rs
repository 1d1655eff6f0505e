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

/// Reads the rows from the first on into a slice.
pub struct Fill<'a, T>(pub usize, pub &'a mut [T]);

impl<T> Consumer<T> for Fill<'_, T> {
    type Output = ();

    #[inline]
    fn run(self, read: impl Fn(usize) -> T) {
        self.1.iter_mut().zip(self.0..).for_each(|(out, row)| *out = read(row));
    }
}

/// Whether any of the first so many rows reads as other than 0. It stops at the first that does.
pub struct Any(pub usize);

impl Consumer<u32> for Any {
    type Output = bool;

    fn run(self, read: impl Fn(usize) -> u32) -> bool {
        (0..self.0).any(|row| read(row) != 0)
    }
}
