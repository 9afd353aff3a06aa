"""Ray and Ray Data. Every process of the job gets the same hooks, and uses those of its role."""

from types import ModuleType

from flowdap import origins
from flowdap.engines.ray import cluster, datasets, endings, patience, remotes, tasks


def install(ray: ModuleType) -> None:
    origins.add_copy_folders("_ray_pkg_")
    for part in cluster, tasks, endings, remotes, datasets, patience:
        part.install()
