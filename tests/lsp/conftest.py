import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def server(temporary_folder):
    """One for all tests, as it is slow to start. Each test has files of its own."""
    with Editor() as editor:
        yield editor


@pytest.fixture
def view(server, script):
    """Writes a file, and opens it in the editor."""

    def write_and_open(source, name="job.py"):
        opened.append(server.open(script(source, name).path))
        return opened[-1]

    opened = []
    yield write_and_open
    for each in opened:
        each.close()
