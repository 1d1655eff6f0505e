"""Seeded tables, at any size, of the shapes that strain growth. The benchmarks time them too."""

import numpy as np
import pandas as pd


def customers(rows, missing=0.2, seed=0):
    """Two numbers decide the class, beside a column of four rows a value."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.random(rows), "b": random.random(rows)})
    customer = pd.Series([f"customer {number}" for number in random.permutation(rows) // 4])
    X["customer"] = customer.mask(random.random(rows) < missing)
    return X, np.array(X.a + X.b > 1) ^ (random.random(rows) < 0.1)


def shops(rows, count, new=0.0):
    """The shop decides the class. The share `new` of the rows is of shops past `count`."""
    shop = np.arange(rows) % count + count * (np.random.default_rng(0).random(rows) < new)
    return pd.DataFrame({"shop": [f"shop {number}" for number in shop]}), shop % 2


def day_and_night(days, missing=0.0):
    """A timestamp every ten minutes, and whether it is day."""
    times = pd.Series(pd.date_range("2021-01-01", periods=144 * days, freq="10min"))
    is_missing = np.random.default_rng(0).random(len(times)) < missing
    return pd.DataFrame({"time": times.mask(is_missing)}), np.array(times.dt.hour.between(6, 17))


def one_hot(rows, levels, noise=0.0):
    """A column for each level of one category, which decides the class."""
    random = np.random.default_rng(0)
    level = random.integers(0, levels, rows)
    y = (random.random(levels) < 0.5)[level] ^ (random.random(rows) < noise)
    return pd.get_dummies(level, prefix="level"), y
