"""Which cell `pagesweep shell` opens."""

import pytest

from pagesweep.commands.shell import chosen_cell
from pagesweep.study.load import plan_of
from project import POSTGRES, study

BUILDS = [POSTGRES | {"name": "master"}, POSTGRES | {"name": "patched", "cflags": "-O1"}]
TWO = study(postgres=BUILDS, grid={"data_block": [4, 8]}, baseline={"build": "master"})


@pytest.mark.parametrize(
    ("build", "data_block", "opened"),
    [
        (None, None, ("master", 8192)),
        ("patched", None, ("patched", 8192)),
        ("patched", "4kB", ("patched", 4096)),
    ],
)
def test_what_is_not_named_is_the_baselines(build, data_block, opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variant = chosen_cell(plan_of(TWO), None, build, data_block, None).variant
    assert (variant.source.name, variant.data_block) == opened


def test_an_unknown_build_is_refused_with_those_that_there_are(project):
    said = project.write(TWO).pagesweep("shell", "--build", "mine", fails=True)
    assert "--build: the study has no 'mine'. Use one of: master, patched." in said
