"""The manual as tests read it, so that they run what it prints."""

import ast
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_workflows"


class Page:
    """A Markdown file, or a sample's docstring."""

    def __init__(self, name):
        self.name, self.path = name, ROOT / name
        self.text = self.path.read_text(encoding="utf-8")
        if self.path.suffix == ".py":
            self.text = ast.get_docstring(ast.parse(self.text))

    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```", self.text, re.M | re.S)

    @property
    def commands(self):
        """Lines for a shell, without their comments."""
        if self.path.suffix == ".py":
            return re.findall(r"^    ((?:flowdap|pip) .*)", self.text, re.M)
        lines = "".join(self.blocks("sh")).splitlines()
        lines += re.findall(r"^\$ (.*)", "".join(self.blocks("console")), re.M)
        return [re.sub(r"\s+# .*", "", line) for line in lines]

    def arguments(self, subcommand):
        """What follows `flowdap SUBCOMMAND`, each time that the page runs it."""
        lines = map(shlex.split, self.commands)
        return [words[2:] for words in lines if words[:2] == ["flowdap", subcommand]]

    def first_breakpoint(self):
        """Its place and its condition."""
        words = next(each for each in self.arguments("run") if "-b" in each)
        return words[words.index("-b") + 1].split(" if ", 1)


MANUAL = [
    Page(path.relative_to(ROOT).as_posix())
    for pattern in ("README.md", "docs/*.md", "sample_workflows/*.md", "sample_workflows/*.py")
    for path in sorted(ROOT.glob(pattern))
]
