"""The made-up fleet that `trimtab demo` generates from a seed."""
