"""Conditions that span UDFs, and `%follow`."""
