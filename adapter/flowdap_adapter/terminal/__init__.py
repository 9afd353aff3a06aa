"""The terminal front end: a DAP client with a prompt like pdb's."""
