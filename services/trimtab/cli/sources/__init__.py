"""Where `recommend`, `plan` and `patch` get their clusters and usage. Each is imported only when it is used."""
