"""Usage history of each series, and the sizes that follow from it."""
