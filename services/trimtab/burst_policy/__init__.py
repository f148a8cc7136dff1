"""Which containers may burst past their CPU limit, and how far."""
