"""`flowdap lsp`: lenses on UDFs, a run's failures on their lines, and help with upstream terms."""
