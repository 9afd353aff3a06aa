"""The planted causes of planted.py give the planted answers."""

from pathlib import Path

import pytest

from flowdap_adapter.recording import Recording
from flowdap_adapter.recording.profile import FILE, Profile
from flowdap_adapter.why import telling
from flowdap_adapter.why.inquiry import Inquiry

pytestmark = pytest.mark.xdist_group("planted causes")

SUSPECTS = {
    "two_steps": [("publish", "file", "clean1"), ("fetch", "file", "raw1")],
    "removed": [("tidy", "file", "cache/")],
    "never_there": [("never_there", "file", "absent.csv")],
    "by_driver": [(None, "file", "settings")],
    "cached": [("write_limits", "file", "limits")],
    "arrow_folder": [("save_frames", "file", "parts/2.parquet")],
    "arrow_csv": [("save_frames", "file", "frame.csv")],
    "pandas_parquet": [("save_table", "file", "table.parquet")],
    "database": [("fill", "file", "shop.db")],
    "variable": [("set_zone", "env", "ZONE")],
    "habit": [("set_zone", "env", "ZONE")],
    "elsewhere": [("set_zone", "env", "ZONE")],
    "lacking": [(None, "env", "LATE")],
    "column": [
        ("discount", "column", "price"),
        ("add_price", "column", "price"),
        ("add_price", "column", "id"),
    ],
    "dropped": [("drop_price", "column", "price")],
    "frames": [("blank", "column", "units")],
    "tables": [("extend", "column", "cost")],
    "unrelated_branch": [],
    "innocent": [],
    "dies": [("write_size", "file", "size")],
    "after_kill": [("write_and_die", "file", "half")],
}

WORDS = {
    "two_steps": "2. publish had read file raw1, which fetch wrote on worker",
    "removed": "for lack of file cache/model, whose folder cache/ tidy removed",
    "never_there": "for lack of file absent.csv, which no task was seen to write.",
    "by_driver": "by_driver failed reading file settings, which the driver wrote.",
    "cached": "cached failed after reading file limits, which write_limits wrote",
    "arrow_folder": "reading folder parts/, in which save_frames wrote 2.parquet",
    "habit": "habit failed reading variable ZONE",
    "elsewhere": ", but in another process.",
    "lacking": "finding no variable LATE, which the driver set, and the worker lacks.",
    "dropped": "dropped failed for lack of column price, which drop_price dropped.",
    "innocent": "No evidence",
    "unrelated_branch": "Columns are compared in a sample of calls",
    "dies": "dies died after reading file size, which write_size wrote",
}


@pytest.fixture(scope="module")
def folder(flowdap, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    job = flowdap("run", "--record", "run", Path(__file__).with_name("planted.py"), cwd=folder)
    assert job.returncode == 0, job.stderr
    return folder


@pytest.fixture(scope="module")
def inquire(folder):
    recording = Recording.open(folder / "run")
    profile = Profile.of(recording)

    def inquire(udf):
        failures = [each for each in recording.failures if each["udf"] == udf]
        assert failures
        return Inquiry(profile, failures)

    return inquire


@pytest.mark.parametrize("udf", SUSPECTS)
def test_the_suspects_are_those_planted_and_no_others(udf, inquire, folder):
    suspects = telling.as_json(inquire(udf))["suspects"]
    found = [(e["udf"], e["kind"], e["name"].removeprefix(f"{folder}/")) for e in suspects]
    assert found == SUSPECTS[udf]


@pytest.mark.parametrize("udf", WORDS)
def test_the_words(udf, inquire, folder):
    assert WORDS[udf] in telling.as_text(inquire(udf)).replace(f"{folder}/", "")


def test_a_flood_of_files_is_summed_up_and_still_leads_to_its_writer(inquire, folder):
    (suspect,) = telling.as_json(inquire("flooded"))["suspects"]
    assert (suspect["udf"], suspect["chain"][0]["name"]) == ("flood", f"{folder}/flood/4999")
    names = [each.name for each in Profile.of(Recording.open(folder / "run")).touches]
    assert f"{folder}/flood/" in names


def test_neither_values_nor_imports_are_kept(folder):
    profile = Profile.of(Recording.open(folder / "run"))
    assert "private" not in (folder / "run" / FILE).read_text()
    assert not [each for each in profile.touches if each.name.endswith((".pyc", "csv.py"))]
