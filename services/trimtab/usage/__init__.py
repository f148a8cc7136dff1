"""Usage rows as columns, and the files that hold them."""
