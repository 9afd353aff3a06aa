"""Conditions that span UDFs. A process imports this at its first breakpoint with a term."""
