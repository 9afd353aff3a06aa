"""Names come from the job, and an editor may run in a terminal."""


def inert(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
