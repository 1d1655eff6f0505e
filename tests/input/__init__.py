"""Tables, columns and targets of every kind."""
