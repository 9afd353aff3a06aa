import pytest

from flowdap_adapter.recording import Recording
from flowdap_adapter.recording.profile import Profile

CLOCK = """
import os, time

def doze(seconds, account):
    '''Sleeps, and books how long that really took.'''
    began = time.perf_counter()
    time.sleep(seconds)
    took = time.perf_counter() - began
    with open(os.path.join(os.path.dirname(__file__), account + ".seconds"), "a") as book:
        print(took, file=book)
"""


class Run:
    """A recorded job whose sleeps are known."""

    def __init__(self, debugger, script, folder):
        self._debugger, self._script, self._folder = debugger, script, folder
        self.folder = folder / "run"
        script(CLOCK, "clock.py")

    def launch(self, source, **keys):
        self.job = self._script(source)
        return self._debugger.launch(self.job, record="run", **keys)

    def __call__(self, source, **keys):
        assert self.launch(source, **keys).start().finish() == 0, self._debugger.output("stderr")

    @property
    def profile(self):
        return Profile.of(Recording.open(self.folder))

    def tasks(self, udf):
        return [each for each in self.profile.tasks.values() if each.udf == udf]

    def total(self, udf, field):
        return sum(getattr(each, field) for each in self.tasks(udf))

    def slept(self, account):
        return sum(map(float, (self._folder / f"{account}.seconds").read_text().split()))

    def assert_apart(self, udf, *, inside, outside):
        """The one account's sleeps are in its compute, and the other's are not."""
        compute, span = (
            self.total(udf, "compute"),
            self.total(udf, "end") - self.total(udf, "start"),
        )
        assert self.slept(inside) - 0.001 <= compute <= span - self.slept(outside) + 0.001


@pytest.fixture
def run(debugger, script, tmp_path):
    return Run(debugger, script, tmp_path)
