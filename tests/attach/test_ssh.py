"""`ssh HOST flowdap adapter`, with a real sshd that ssh starts on a pipe and not on a port."""

import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.attach.guests import attach, ending
from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import eventually, is_alive
from tests.support.requirements import require_program

JOB = """
    import multiprocessing
    import flowdap, gates

    def work(n):
        return n * 10  # @work

    if __name__ == "__main__":
        flowdap.enable()
        gates.wait("go")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(work, range(3)))
"""


@pytest.fixture
def ssh(tmp_path):
    """The command that runs what follows it on the host."""
    sshd, client, keygen = map(require_program, ("sshd", "ssh", "ssh-keygen"))
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # it insists on this, which its service would make
    (folder := tmp_path / "ssh").mkdir()
    for key in "host", "user":
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    shared = (
        f"{name}={os.environ[name]}" for name in ("TMPDIR", "PYTHONPATH", "FLOWDAP_STATE_DIR")
    )
    (folder / "known").write_text("cluster " + (folder / "host.pub").read_text())
    (folder / "server").write_text(f"""
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        StrictModes no
        PermitUserRC no
        SetEnv HOME={folder} {" ".join(shared)}
    """)
    (folder / "client").write_text(f"""
        ProxyCommand {sshd} -i -f {folder}/server -E {folder}/log
        IdentityFile {folder}/user
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile {folder}/known
        BatchMode yes
    """)
    return [client, "-T", "-F", str(folder / "client"), "cluster"]


@pytest.fixture
def local(script):
    return script(JOB, "laptop/job.py")


@pytest.fixture
def remote(local, tmp_path):
    return Path(shutil.copy(local.path, tmp_path))


@pytest.fixture
def mappings(local, remote):
    return [{"localRoot": str(local.path.parent), "remoteRoot": str(remote.parent)}]


def test_launch_and_an_edit_that_is_copied_over(new_debugger, ssh, local, remote, mappings, gates):
    debugger = new_debugger(prefix=ssh).launch(program=str(remote), pathMappings=mappings)
    debugger.break_at(local, "work", condition="n < 2")
    gates.open("go")
    stop = debugger.start().stop()
    assert stop.frames[0]["source"]["path"] == str(local.path)
    assert stop["'SSH_CONNECTION' in __import__('os').environ"] == "True"

    local.edit("return n * 10", "n += 1\n    return n * 10")
    assert debugger.command("%reload") == "No saved edit is waiting."
    with local.path.open() as text:
        subprocess.run([*ssh, f"cat > {remote}"], stdin=text, check=True, timeout=PATIENCE_SECONDS)
    debugger.command("%retry")

    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (local.line("work"), "1")
    assert (stop.resume().finish(), debugger.output()) == (0, "[10, 20, 30]\n")


def test_a_launched_job_ends_with_the_connection(new_debugger, ssh, remote):
    debugger = new_debugger(prefix=ssh).launch(program=str(remote)).start()
    driver = psutil.Process(debugger.event("process")["body"]["systemProcessId"])
    debugger.process.kill()
    eventually(lambda: not is_alive(driver))


def test_attach_and_lose_the_connection(new_debugger, ssh, local, remote, mappings, start, gates):
    process = start(remote)
    debugger = attach(new_debugger(prefix=ssh), pathMappings=mappings)
    debugger.break_at(local, "work")
    gates.open("go")
    stop = debugger.start().stop()
    assert stop.frames[0]["source"]["path"] == str(local.path)
    stop["n = 7"]
    far_side = psutil.Process(debugger.process.pid).children(recursive=True)
    assert [each.net_connections("inet") for each in far_side] == [[]] * len(far_side)

    debugger.process.kill()

    assert ending(process) == ("[70, 10, 20]\n", "", 0)
    eventually(lambda: not any(map(is_alive, far_side)))
