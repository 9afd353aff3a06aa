"""Turns of phrase that the runtime shares with the adapter."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
