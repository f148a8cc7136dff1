"""The node-order scores, one to a file, and their weights."""
