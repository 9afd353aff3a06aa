from typing import Any


def install(module: Any) -> None:
    pass
