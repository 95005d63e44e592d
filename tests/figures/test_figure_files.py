"""Which files are written, redrawn and removed."""

import json
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from pagesweep.report.figures import remove_figures, write, write_figures
from pagesweep.report.figures.names import LONGEST, file_names
from synthetic import RO, make_study

OTHER = replace(RO, name="other")


def tps_only(record):
    record["measurements"] = [m for m in record["measurements"] if m["metric"] == "tps"]


def small_study(folder, workloads=(RO, OTHER), edit=tps_only):
    return make_study(folder, workloads=workloads, data=(4, 8), raw=False, edit=edit).folder


def inodes(folder):
    """A file that is written again is a new file, whatever the clock's resolution."""
    return {path.name: path.stat().st_ino for path in (folder / "figures").glob("*-tps.*")}


def redrawn(folder):
    before = inodes(folder)
    write_figures(folder)
    return sorted(name for name, inode in inodes(folder).items() if before.get(name) != inode)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = small_study(tmp_path_factory.mktemp("drawn"))
    write_figures(folder)
    return folder


@pytest.fixture
def drawn(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def test_every_figure_is_a_png_and_an_svg_and_is_in_the_index(drawn):
    paths = write_figures(drawn)
    names = [
        f"{name}.{end}" for name in ("scorecard", "other-tps", "ro-tps") for end in ("png", "svg")
    ]
    assert [path.name for path in paths] == [*names, "index.md"]
    assert paths[0].read_bytes().startswith(b"\x89PNG")
    entry = json.loads((drawn / "figures" / "index.json").read_text())[1]
    assert "means of 3 rounds" in entry.pop("caption")
    assert entry == {"name": "ro-tps", "title": "ro: throughput", "workload": "ro"}


def test_the_short_index_leads_with_the_scorecard_and_goes_with_the_figures(drawn):
    paths = write_figures(drawn)
    assert [paths[0].name, paths[-1].name] == ["scorecard.png", "index.md"]
    linked = re.findall(r"^\d\. .*\((.*)\)$", paths[-1].read_text(), re.M)
    assert linked[0] == "scorecard.png"
    assert sorted(linked) == sorted(path.name for path in paths if path.suffix == ".png")
    remove_figures(drawn)
    assert list((drawn / "figures").iterdir()) == []


def test_nothing_is_redrawn_for_the_same_data_even_without_the_index(drawn):
    small_study(drawn)
    (drawn / "figures" / "index.json").unlink()
    assert redrawn(drawn) == []


def test_only_the_figure_whose_data_changed_is_redrawn(drawn):
    def faster(record):
        tps_only(record)
        record["measurements"][0]["value"] *= 2 if record["cell"]["workload"] == "ro" else 1

    small_study(drawn, edit=faster)
    assert redrawn(drawn) == ["ro-tps.png", "ro-tps.svg"]


def test_a_missing_file_is_drawn_again_byte_for_byte(drawn):
    path = drawn / "figures" / "ro-tps.svg"
    content = path.read_bytes()
    path.unlink()
    assert redrawn(drawn) == ["ro-tps.png", "ro-tps.svg"]
    assert path.read_bytes() == content


def test_another_matplotlib_redraws_everything(drawn, monkeypatch):
    monkeypatch.setattr("matplotlib.__version__", "99.0")
    assert len(redrawn(drawn)) == 4


def test_our_old_figures_go_and_the_users_files_stay(drawn):
    (drawn / "figures" / "mine.png").write_text("mine")
    small_study(drawn, workloads=[RO])
    write_figures(drawn)
    left = {path.name for path in (drawn / "figures").glob("[!.]*")}
    assert left == {"index.json", "index.md", "mine.png"} | {
        f"{name}.{end}" for name in ("ro-tps", "scorecard") for end in ("png", "svg")
    }


@pytest.mark.parametrize("ledger", ['{"../precious": ""}', "{cut o", "[1]"])
def test_a_damaged_ledger_removes_nothing(drawn, ledger):
    (drawn / "precious.png").write_text("mine")
    (drawn / "figures" / ".drawn.json").write_text(ledger)
    assert len(redrawn(drawn)) == 4
    assert (drawn / "precious.png").exists()


def test_a_run_that_fails_leaves_no_stale_figure_trusted(drawn, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("matplotlib.__version__", "99.0")
        patch.setattr(write, "render", lambda chart: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            write_figures(drawn)
    assert len(redrawn(drawn)) == 4


def test_several_processes_draw_the_same_files_as_one(original, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_FIGURES_PER_PROCESS", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: {0, 1})
    for path in write_figures(small_study(tmp_path)):
        assert path.read_bytes() == (original / "figures" / path.name).read_bytes()


def test_a_study_without_results_has_an_empty_index(tmp_path):
    write_figures(make_study(tmp_path, workloads=[RO], missing=[{}]).folder)
    assert not list(tmp_path.glob("figures/ro*"))
    assert json.loads((tmp_path / "figures" / "index.json").read_text()) == []


def test_awkward_names_stay_text(tmp_path):
    name = "=<script>$x^$ \"a\" 'b' ../\\frac \x07表"
    *_, png, svg, _ = write_figures(small_study(tmp_path, workloads=[replace(RO, name=name)]))
    assert png == tmp_path / "figures" / "script-x-a-b-frac-tps.png"
    texts = [element.text for element in ElementTree.parse(svg).findall(".//{*}text")]
    assert f"{name.replace(chr(7), ' ')}: throughput" in texts


def test_file_names_are_safe_short_and_distinct():
    long = "x" * 300
    parts = ["a b", "A/b", "a b", "..", "表", long, f"{long}y", "s0.1"]
    names = file_names([(part,) for part in parts] + [(long,) * 9])
    assert len(set(names)) == len(parts) + 1
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9.-]*", n) and len(n) <= LONGEST for n in names)
    assert names[-2] == "s0.1"
