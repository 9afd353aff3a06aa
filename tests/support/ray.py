"""Keeps Ray off the network: left to itself it probes cloud metadata addresses and reports usage.

Whatever starts Ray goes after `ISOLATED`. So does the adapter, which the job reaches by loopback.
"""

import fcntl
import os
import socket
import struct
import sys
import tempfile
from pathlib import Path

_UNSHARE = ("unshare", "--net") if os.geteuid() == 0 else ("unshare", "--net", "--map-root-user")
ISOLATED = (*_UNSHARE, sys.executable, "-I", __file__)

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def _become(command):
    own_port = socket.socket()
    fcntl.ioctl(own_port, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    own_port.bind(("127.0.0.1", 0))
    own_port.set_inheritable(True)  # it stays taken, and nothing listens
    nowhere = f"http://127.0.0.1:{own_port.getsockname()[1]}"
    home = tempfile.mkdtemp(prefix="")  # short, for the paths of Ray's sockets
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"} | {
        "HOME": home,
        "RAY_TMPDIR": home,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_DATA_USAGE_DISABLED": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "RAY_USAGE_STATS_REPORT_URL": nowhere,
        "RAY_PROMETHEUS_HOST": nowhere,
        "ISOLATED_NETWORK": os.readlink("/proc/self/ns/net"),
    }
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    _become(sys.argv[1:])
