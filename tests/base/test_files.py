import os

import pytest

from pfa_core.base.errors import OutputError
from pfa_core.base.files import _clear_litter, atomic, atomic_folder, latest, unused


def test_a_failed_write_leaves_the_earlier_file_and_no_litter(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(OutputError, match="No space"), atomic(tmp_path / "a.txt") as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "earlier"}


def test_only_a_different_earlier_file_is_kept(tmp_path):
    for text in ("one", "one", "two", "three"):
        with atomic(tmp_path / "a", keep_earlier=True) as scratch:
            scratch.write_text(text)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a": "three",
        "a.~1~": "one",
        "a.~2~": "two",
    }


def test_a_folder_is_replaced_only_when_asked_and_keeps_the_users_own_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(OutputError, match="Another run"), atomic_folder(tmp_path) as slow:
        (slow / "result").write_text("slow")
        with atomic_folder(tmp_path) as quick:
            (quick / "result").write_text("quick")
    assert (tmp_path / "result").read_text() == "quick"
    with atomic_folder(tmp_path, replace=True) as forced:
        (forced / "result").write_text("forced")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes": "mine", "result": "forced"}


def test_an_error_inside_a_folder_names_the_users_path(tmp_path):
    with pytest.raises(OutputError) as caught, atomic_folder(tmp_path / "out") as folder, atomic(folder / "a"):
        raise OSError(28, "No space left on device")
    assert str(caught.value) == f"Cannot write {tmp_path / 'out/a'}: No space left on device."


def test_only_long_abandoned_scratch_is_cleared(tmp_path):
    for name in (".pfa-dead", ".pfa-slow", ".other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "pixels").touch()
    for name in (".pfa-dead/pixels", ".pfa-dead", ".pfa-slow", ".other/pixels", ".other"):
        os.utime(tmp_path / name, (0, 0))
    _clear_litter(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".other", ".pfa-slow"]


def test_runs_are_numbered(tmp_path):
    assert latest(tmp_path / "train") is None
    for _ in range(11):
        unused(tmp_path / "train").mkdir()
    assert latest(tmp_path / "train").name == "train-11"
