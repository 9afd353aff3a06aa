"""Two machines, made of namespaces, with two cables between them and no way out.

`home` runs the adapter and the driver. `far` has its own name and process ids, and sees neither
flowdap nor any file of home's. Engines use the first cable, so a test can cut flowdap's alone.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import flowdap
from tests.support import ray
from tests.support.debugger import Script
from tests.support.gates import LIBRARY

HOME, FAR = "10.77.1.1", "10.77.1.2"
HOME_BY_SECOND_CABLE = "10.77.2.1"

_IS_ROOT = os.geteuid() == 0
_HOLD = "sh", "-c", "echo; exec cat"


class Machine:
    def __init__(self, holder, *namespaces):
        self.pid = holder.pid
        as_root = () if _IS_ROOT else ("--user", "--preserve-credentials")
        self.enter = "nsenter", f"--target={holder.pid}", *as_root, *namespaces
        self.prefix = *self.enter, sys.executable, "-I", ray.__file__

    def shell(self, commands):
        subprocess.run([*self.enter, "sh", "-ec", commands], check=True)


class Machines:
    def __init__(self, *hidden):
        self._stack = ExitStack()
        self.folder = Path(self._stack.enter_context(_short_folder()))
        """On far's disk, where it is also on the path of Python."""
        (self.folder / "site-packages").mkdir()
        (self.folder / "log").touch()
        self.home = Machine(
            self._hold("unshare", "--net", *["--map-root-user"] * (not _IS_ROOT)), "-n"
        )
        far = self._hold(*self.home.enter, "unshare", "-nmup", "--mount-proc", "--kill-child")
        self.far = Machine(far, "-n", "-m", "-u", f"--pid=/proc/{far.pid}/ns/pid_for_children")
        for number in 1, 2:
            self.home.shell(
                f"ip link add cable{number} type veth peer name cable{number} netns {far.pid}"
            )
            for end, machine in enumerate([self.home, self.far], 1):
                machine.shell(
                    f"ip address add 10.77.{number}.{end}/24 dev cable{number};"
                    f"ip link set cable{number} up; ip link set lo up"
                )
        (hosts := self.folder / "hosts").write_text(f"127.0.0.1 localhost\n{FAR} far\n")
        self.far.shell(f"hostname far; mount --bind {hosts} /etc/hosts")
        for folder in *hidden, os.environ["TMPDIR"], Path(flowdap.__file__).parents[1]:
            self.far.shell(f"mkdir -p '{folder}'; mount -t tmpfs none '{folder}'")
        self.far.shell(f"! {sys.executable} -c 'import flowdap' 2>/dev/null")

    def deploy(self, script, name=None):
        """Copies one of the user's modules to far's disk."""
        return Script(self.folder / (name or script.path.name), script.path.read_text())

    def start(self, machine, *command, **environment):
        """It lasts until its input ends, or on far until the machine goes."""
        own = {"PYTHONPATH": os.pathsep.join(map(str, self.path)), "TMPDIR": str(self.folder)}
        with open(self.folder / "log", "ab") as log:
            process = subprocess.Popen(
                [*machine.prefix, "env", f"--chdir={self.folder}", *command],
                env=os.environ | own | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        if machine is self.home:
            return self._stack.enter_context(process)
        self._on_far.append(process)
        return process

    @property
    def path(self):
        return self.folder, self.folder / "site-packages", LIBRARY

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @contextmanager
    def cut(self):
        """Packets on the second cable vanish meanwhile, and nobody is told."""
        self.home.shell("ip link set cable2 down")
        try:
            yield
        finally:
            self.home.shell("ip link set cable2 up")
            self.far.shell("ip neighbour flush dev cable2")

    def close(self):
        self._stack.close()

    def _hold(self, *unshare):
        self._on_far = []
        self._stack.callback(lambda started=self._on_far: [each.communicate() for each in started])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self._stack.enter_context(subprocess.Popen([*unshare, *_HOLD], **pipes))
        assert holder.stdout.readline(), "namespaces cannot be made here"
        return holder


def _short_folder():
    """For the paths of Ray's sockets."""
    beside = os.path.dirname(os.environ["TMPDIR"])
    return tempfile.TemporaryDirectory(prefix="", dir=beside, ignore_cleanup_errors=True)
