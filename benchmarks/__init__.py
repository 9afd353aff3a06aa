"""flowdap's cost, as ratios to plain Python measured in the same run. See docs/performance.md."""
