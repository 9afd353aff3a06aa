"""Turns of phrase that the runtime shares with the adapter."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def abridged(text: str, characters: int) -> str:
    """If it is longer, its two ends."""
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]} … {text[-half:]}"


def encodable(text: str) -> str:
    """With any lone surrogate spelt out, as in the name of a file that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()
