"""Runs the configuration in docs/neovim.md, as printed, in real Neovim with real nvim-dap."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dap import PATIENCE_SECONDS

HERE = Path(__file__).parent
PAGE = (HERE.parent.parent / "docs" / "neovim.md").read_text(encoding="utf-8")
NVIM_DAP = os.environ.get("FLOWDAP_TEST_NVIM_DAP")

pytestmark = [
    pytest.mark.skipif(
        not NVIM_DAP,
        reason="Neovim is untested: set FLOWDAP_TEST_NVIM_DAP to a checkout of nvim-dap",
    ),
    pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is untested: no nvim on the PATH"),
]

JOB = """
    from flowdap import Workflow

    ORDERS = [{"id": 1, "price": "1.25"}, {"id": 2, "price": "2,50"}, {"id": 3, "price": "4"}]


    def total(order):
        amount = order["price"]
        return order["id"], 2 * float(amount)


    if __name__ == "__main__":
        print(sorted(Workflow().source(ORDERS).map(total, workers=2).collect()))
"""
FIRST_LINE = 'amount = order["price"]'
LAST_LINE = 'return order["id"], 2 * float(amount)'


def printed(language):
    (block,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return block


@pytest.fixture
def play(script, tmp_path):
    def run(scenario):
        job = script(JOB, "my jöb.py")
        (tmp_path / "init.lua").write_text(printed("lua"), encoding="utf-8")
        homes = {f"XDG_{each}_HOME": str(tmp_path) for each in ("CACHE", "CONFIG", "DATA", "STATE")}
        environment = os.environ | homes
        environment |= {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "LUA_PATH": f"{HERE}/?.lua;;",
            "REMOVE_BREAKPOINT": printed("vim"),
        }
        command = ["nvim", "--clean", "--headless", "-n", "-u", "init.lua", "-S", HERE / scenario]
        command += ["--cmd", "lua vim.opt.runtimepath:append(vim.env.FLOWDAP_TEST_NVIM_DAP)"]
        ended = subprocess.run(
            [*command, job.path],
            cwd=tmp_path,
            env=environment | {"FLOWDAP_TEST_NVIM_DAP": os.path.abspath(NVIM_DAP)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
            check=True,
        )
        seen = json.loads(ended.stdout)
        assert not seen["warnings"]
        return seen

    return run


def line_of(stop):
    line, thread = stop
    assert re.fullmatch(r"total \(worker [12]\)", thread)
    return line


def test_stop_step_fail_edit_and_retry(play):
    seen = play("neovim_fix_and_retry.lua")
    assert line_of(seen["breakpoint"]) == FIRST_LINE
    assert seen["completions"] == ["dap> order.items", "dap> 'é😀' + order", "dap> %workers"]
    assert line_of(seen["step"]) == line_of(seen["failure"]) == LAST_LINE
    assert seen["diagnostic"] == [8, "ValueError in total: 1 time in the live run."]
    assert seen["ending"] == [0, "[(1, 2.5), (2, 5.0), (3, 8.0)]\n"]
    assert seen["lenses"] == [[6, "Debug this UDF"], [6, "3 rows, 1 failure (last run)"]]


def test_the_lens_debugs_its_udf_and_the_action_writes_a_term(play):
    seen = play("neovim_lens.lua")
    assert seen["lenses"] == [[6, "Debug this UDF"]]
    assert line_of(seen["stop"]) == line_of(seen["restart"]) == FIRST_LINE
    assert line_of(seen["failure"]) == LAST_LINE
    assert seen["term"] == f"{LAST_LINE}  # at(total, amount, line=8)"
