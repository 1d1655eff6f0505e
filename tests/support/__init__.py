"""Tables, models and checks that the tests and the benchmarks share."""
