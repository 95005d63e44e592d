"""What a `postgres` section asks of a build, and what of that a trial's hash sees."""

import shutil

import pytest
from pydantic import ValidationError

from pagesweep.build import libraries, toolchain
from pagesweep.build.flags import build_notices
from pagesweep.build.source import Pinned, pin
from pagesweep.build.workbench import family, server_of
from pagesweep.keys.fields import Problem
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import LIBRARIES, Postgres
from project import ROOT


@pytest.fixture(autouse=True)
def _conda(monkeypatch):
    monkeypatch.setattr(toolchain, "uses_conda", lambda choice: choice != "system")


def named(section):
    return family(Pinned(section, "18.6"))


def test_a_source_that_needs_nothing_keeps_its_released_place_in_the_cache():
    assert named(Postgres()) == named(Postgres().with_needs()) == "18.6-56f3a2faa15f"
    assert named(Postgres(layouts="shuffled")) == "18.6-56f3a2faa15f"


def test_needs_change_the_build_and_not_the_trials(tmp_path):
    plain, held = Postgres(), Resolutions(tmp_path)
    needy = plain.with_needs(["ltree"], ["icu"])
    assert held.source(needy).identity == held.source(plain).identity
    assert len({named(one) for one in (plain, needy, plain.with_needs(["ltree"]))}) == 3


def test_a_further_need_costs_no_further_server():
    sections = [Postgres().with_needs([], ["lz4"]), Postgres(contrib=["pgcrypto", "ltree"])]
    assert len({family(server_of(Pinned(one, "18.6"))) for one in sections}) == 1
    assert libraries.added_flags(sections[0]) == list(LIBRARIES.values())


def test_the_machine_s_toolchain_and_a_flag_get_only_what_is_asked():
    own = Postgres(toolchain="system", configure="--with-openssl", contrib="pgcrypto")
    assert libraries.added_flags(own) == []
    assert libraries.added_flags(own.with_needs([], ["zstd"])) == ["--with-zstd"]
    assert libraries.added_flags(Postgres(configure="--with-lz4")) == []
    assert libraries.key(Postgres(configure="--with-lz4"))


def test_a_need_does_not_overrule_a_flag():
    section = Postgres(configure="--without-icu")
    assert "--with-icu" not in libraries.added_flags(section.with_needs([], ["lz4"]))
    with pytest.raises(Problem, match="turns icu off"):
        section.with_needs([], ["icu"])


def test_an_extension_counts_by_its_content_and_not_its_place(tmp_path):
    def keys(folder):
        section, held = (
            Postgres(path=str(ROOT / "envs"), extensions={"path": str(folder)}),
            Resolutions(tmp_path),
        )
        return held.source(section).identity, family(pin(section, held))

    first = keys(ROOT / "tests/data/extension")
    copy = shutil.copytree(ROOT / "tests/data/extension", tmp_path / "copy")
    assert keys(copy) == first
    (copy / "page_size.c").write_text("")
    assert set(keys(copy)).isdisjoint(first)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"extensions": [{}]}, "needs either `path` or `git`"),
        ({"extensions": [{"path": str(ROOT / "envs")}]}, "holds no Makefile"),
        ({"extensions": [{"git": "https://me:secret@example.invalid/x"}]}, "holds a login"),
        ({"contrib": "pgcrypto", "configure": "--without-ssl"}, "turns openssl off"),
        ({"layouts": "shuffled", "cflags": "-O2 -flto"}, "Use `fixed`"),
    ],
)
def test_what_cannot_be_built_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Postgres.model_validate(keys)


@pytest.mark.parametrize(
    ("keys", "codes"),
    [
        ({}, []),
        ({"cflags": "-O0 -Os -g"}, []),
        ({"cflags": "-march=native"}, []),
        ({"cflags": "-O2 -O0"}, ["unoptimised_build"]),
        ({"cflags": "-Og", "configure": "--enable-cassert"}, ["unoptimised_build", "assert_build"]),
        ({"configure": "--enable-cassert --disable-cassert"}, []),
        ({"cflags": "-O2 -DUSE_ASSERT_CHECKING"}, ["assert_build"]),
    ],
)
def test_a_build_that_spoils_the_numbers_is_warned_of(keys, codes):
    assert [one["code"] for one in build_notices(Postgres.model_validate(keys))] == codes
