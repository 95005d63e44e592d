"""Whole mails, from the tables of real studies.

After a change of words, run with PAGESWEEP_WRITE_GOLDEN=1 and read the difference as the mail's
recipient would. `tables.tar.xz` holds each study's `tables/`, and any `inputs/study.yaml`.
"""

import os
import tarfile
from pathlib import Path

import pytest

from pagesweep.importers.external import import_folder
from pagesweep.report.summary import write_summary
from pagesweep.report.text import layout as plain_text
from pagesweep.version import __version__

GOLDEN = Path(__file__).parent / "golden"
XEON = Path(__file__).parents[3] / "shared/reference/pg-block-bench/tpch-xeon"


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    with tarfile.open(GOLDEN / "tables.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def mail_of(folder):
    text = write_summary(folder).read_text("utf-8")
    assert len(text.splitlines()) <= 100
    assert max(map(plain_text.width, text.splitlines())) <= 72
    return text.replace(f"pagesweep {__version__}", "pagesweep 0.0.0")


def compare(text, name):
    path = GOLDEN / f"{name}.txt"
    if os.environ.get("PAGESWEEP_WRITE_GOLDEN"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


@pytest.mark.parametrize("name", ["default", "wal", "patch"])
def test_the_mail_of_a_real_study_is_the_one_that_was_read(studies, name):
    compare(mail_of(studies / name), name)


def test_a_wal_study_opens_with_the_halved_writes_and_shows_the_insert(studies):
    lines = mail_of(studies / "wal").splitlines()
    assert "WAL written by PostgreSQL per transaction in commits: -49." in " ".join(lines[:15])
    assert "    INSERT INTO commits VALUES (:client_id);" in lines


@pytest.mark.skipif(not XEON.is_dir(), reason="the published results are not here")
def test_the_imported_xeon_study_says_that_the_plan_decides_q9(tmp_path):
    text = mail_of(import_folder(XEON, "xeon", tmp_path))
    assert "For Q9 the plan decides it" in " ".join(text.split())
    compare(text, "xeon")
