"""The messages that Trimtab's workers exchange, and the subjects that carry them."""
