"""Finds the UDFs of a file by reading it. Nothing is imported or run."""

from flowdap_adapter.lsp.finding.finder import FoundUdf, find_udfs

__all__ = ["FoundUdf", "find_udfs"]
