"""The executor that runs each worker as a process of this machine.

Every worker has a link to every worker that it feeds. A worker always reads whichever input is
ready and the graph has no cycles, so bounded links cannot deadlock. Nothing here times out.
"""
