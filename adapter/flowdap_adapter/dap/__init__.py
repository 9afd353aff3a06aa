"""The Debug Adapter Protocol, on top of the coordinator."""
