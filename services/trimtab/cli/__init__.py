"""One module a command. The only package that joins the workers' engines."""
