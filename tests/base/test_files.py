import pytest

from pfa_core.base.errors import OutputError
from pfa_core.base.files import atomic, latest, unused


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


def test_runs_are_numbered(tmp_path):
    assert latest(tmp_path / "train") is None
    for _ in range(11):
        unused(tmp_path / "train").mkdir()
    assert latest(tmp_path / "train").name == "train-11"
