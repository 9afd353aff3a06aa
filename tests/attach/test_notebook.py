"""`flowdap.debug()` in a real Jupyter kernel, with UDFs from earlier cells."""

import subprocess
import textwrap

import pytest
from jupyter_client.manager import KernelManager

from tests.support.dap import PATIENCE_SECONDS


@pytest.fixture
def run_cell(tmp_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("k")  # short enough for its sockets
    manager = KernelManager(transport="ipc", connection_file=str(folder / "k.json"))
    manager.start_kernel(cwd=str(tmp_path), stderr=subprocess.DEVNULL)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(PATIENCE_SECONDS)

    def run(source, *answers):
        shown, left = [], list(answers)
        reply = client.execute_interactive(
            textwrap.dedent(source),
            allow_stdin=True,
            timeout=PATIENCE_SECONDS,
            output_hook=lambda message: shown.append(message["content"].get("text", "")),
            stdin_hook=lambda message: client.input(left.pop(0)),
        )
        assert (reply["content"]["status"], left) == ("ok", []), (reply["content"], shown)
        return "".join(shown)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_it_prompts_in_the_cell_and_takes_edits(run_cell):
    run_cell("import flowdap, multiprocessing\ndef clean(text):\n    return text.strip()")
    run_cell("def parse(text):\n    number = int(clean(text))\n    return number")
    run_cell(
        """
        def run(rows):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print(pool.map(parse, rows))
        """
    )
    shown = run_cell(
        """
        with flowdap.debug("parse if row == ' 2'"):
            run(["1", " 2"])
        """,
        *("n", "p number * 21", "c"),
    )
    assert "number = int(clean(text))" in shown
    assert "42\n" in shown
    assert "[1, 2]\n" in shown

    shown = run_cell(
        "with flowdap.debug():\n    run(['1', '2,0'])",
        *("%edit", "def clean(text):", "    return text.replace(',', '')", ""),
        "%edit def parse(text):\n    return -int(clean(text))",
        "%retry",
    )
    assert "ValueError" in shown
    assert ", -20]\n" in shown
    assert run_cell("run([' 2', '3,0'])") == "[-2, -30]\n"
