"""Turns of phrase that the runtime shares with the adapter."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def encodable(text: str) -> str:
    """With any lone surrogate spelt out, as in the name of a file that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()
