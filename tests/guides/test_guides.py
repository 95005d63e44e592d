"""Every block of the three guides, typed in order, as their reader would."""

import json
import os
import shlex
import shutil
import sys

import pytest
import yaml

from guides.manual import blocks
from logged import Logging
from pagesweep.build.source import ensure_source, pin
from pagesweep.errors import PagesweepError
from pagesweep.host import perf, process
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from project import POSTGRES, ROOT, Project, own_server, until

pytestmark = pytest.mark.real

# All that differs from the guides: these words, the rounds, and the tests' own builds.
CHEAPER = {
    "page-size.md": {
        "[4kB, 8kB, 32kB]": "[4kB, 8kB]",
        "scale: 7500, memory: 64GB": "scale: 1000, memory: 12GB",
        "shared_buffers: 8GB": "shared_buffers: 2GB",
        "checkpoint_timeout: 15min": "checkpoint_timeout: 5min",
        "clients: 32, duration: 30min": "clients: 4, duration: 10min",
    },
    "own-database.md": {"warmup: 1min": "warmup: 0s", "duration: 10min": "duration: 1s"},
    "testing-a-patch.md": {
        "{from: 20000, to: 68000, step: 2000}": "{from: 52000, to: 52000, step: 2000}",
        "{from: 5, to: 100, step: 5}": "{from: 55, to: 60, step: 5}",
        "runs: 9": "runs: 1",
        "scale: 10, clients: 8": "scale: 1, clients: 2",
        "warmup: 30s, duration: 1min": "warmup: 0s, duration: 1s",
    },
}
ROUNDS = {"own-database.md": {"rounds": 1}}
LEAST_ROUNDS = {"max_rounds": 2}  # a budget and a search need `rounds: auto`


def cheaper_study(text, page):
    study = yaml.safe_load(text)
    builds = [
        one | POSTGRES | {"patches": POSTGRES["patches"] + one.get("patches", [])}
        for one in study.get("postgres", [{}])
    ]
    return yaml.safe_dump(study | {"postgres": builds} | ROUNDS.get(page, LEAST_ROUNDS))


class Reader(Project):
    def __init__(self, folder, page):
        super().__init__(folder)
        self.page, self.left = page, blocks(page)
        for words, cheaper in CHEAPER[page].items():
            assert any(words in text for _, text in self.left), words
            self.left = [(kind, text.replace(words, cheaper)) for kind, text in self.left]

    def follow(self, through=None):
        """Up to and with the next block that has these words, or to the end. Returns the output."""
        said = ""
        while self.left:
            kind, text = self.left.pop(0)
            if kind == "yaml":  # its first line is a comment with the file's name
                (self.folder / text.split()[1]).write_text(cheaper_study(text, self.page))
            else:
                program = f'pagesweep() {{ {shlex.quote(sys.executable)} -m pagesweep "$@"; }}'
                said += self.pagesweep(f"{program}\n{text}", command=["sh", "-ec"])
            if through and through in text:
                return said
        assert not through
        return said

    def answer(self, study, said):
        """From here on, `table` reads that study's."""
        self.results = self.folder / "results" / study
        answer = json.loads((self.results / "answer.json").read_text())
        opening = " ".join(answer["sentence"].split()[:12])
        for text in (said, (self.results / "summary.txt").read_text()):
            assert opening in " ".join(text.split())
        assert {row["status"] for row in self.table("scorecard")} == {"ok"}
        assert all(row["ratio"] for row in self.table("scorecard"))
        return answer


def test_should_i_change_my_page_size(project):
    reader = Reader(project.folder, "page-size.md")
    reader.follow("pagesweep init")
    sized = yaml.safe_load((project.folder / "study.yaml").read_text())
    assert {one["kind"] for one in sized["workloads"]} >= {"pgbench", "tpch"}
    said = reader.follow()
    reader.answer("large", said)
    assert "a 1:500 model of writes" in " ".join(said.split())
    assert (reader.results / "report.html").exists()


SHOP = """
    CREATE TABLE purchase (customer int, day date, cents int);
    CREATE INDEX ON purchase (customer);
    INSERT INTO purchase SELECT n % 300, current_date, n FROM generate_series(1, 3000) n"""


@pytest.mark.campaign
def test_my_own_database(project, open_folder):
    reader = Reader(project.folder, "own-database.md")
    with own_server(open_folder()) as cluster:
        cluster.execute("CREATE DATABASE shop")
        cluster.database = "shop"
        cluster.execute(SHOP)
        cluster.stop()
        with Logging(cluster).running() as server, cluster.connect() as application:
            path = f"{cluster.clients}/bin:{cluster.home}/bin:{os.environ['PATH']}"
            reader.env = cluster.client_environment() | {"PATH": path}
            reader.follow("SET log_statement")
            until(lambda: application.execute("SHOW log_statement").fetchone() == ("all",), 30)
            reader.follow("pg_dump --snapshot")
            for customer in range(200):
                application.execute(
                    "INSERT INTO purchase VALUES (%s, now(), 738291645)", [customer]
                )
            reader.follow("RESET log_statement")
            until(lambda: (server.folder / "first.log").read_text().count("738291645") == 200, 30)
        shutil.copy(server.folder / "first.log", project.folder / "postgresql.log")
    reader.env = {}

    said = reader.follow("pagesweep run")
    assert "starts where the dump took its snapshot" in said
    assert "cannot be replayed" not in said
    reader.answer("shop", said)
    inserts = [row for row in reader.table("statements") if row["text"].startswith("INSERT")]
    assert [row["calls"] for row in inserts] == ["200", "200"]
    assert "738291645" not in (reader.results / "report.html").read_text()

    reader.answer("scripts", reader.follow())
    assert {row["metric"] for row in reader.table("scorecard")} == {"tps", "seconds"}
    assert {row["rows"] for row in reader.table("results", step="spending")} == {"300"}


def commit_the_example(checkout):
    """On top of the file that it changes. With fixed dates, a kept cache has the build."""
    source = ensure_source(pin(Postgres.model_validate(POSTGRES), Resolutions(checkout)))
    changed = "src/backend/executor/nodeSort.c"
    (checkout / changed).parent.mkdir(parents=True)
    shutil.copyfile(source / changed, checkout / changed)
    who = {"NAME": "pagesweep", "EMAIL": "pagesweep@example.invalid", "DATE": "2026-01-01T00:00Z"}
    env = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    patch = ROOT / "config/examples/patch/top-n.patch"
    for words in (["init"], ["add", "."], ["commit", "--message=Stock"], ["am", patch]):
        process.run(["git", *words], cwd=checkout, env=process.plain_environment(**env))


@pytest.mark.alone  # a tree in which another worker compiles is no relative
@pytest.mark.campaign
def test_testing_a_patch(project):
    try:
        perf.trial_samples()
    except PagesweepError:
        pytest.skip("needs linux-perf, and the right to use it")
    commit_the_example(project.folder / "postgresql")
    (folder := project.folder / "test").mkdir()
    reader = Reader(folder, "testing-a-patch.md")

    answer = reader.answer("my-patch", reader.follow("pagesweep run"))
    assert "my.patch" in answer["sentence"]
    assert (answer["worst"]["workload"], answer["worst"]["build"]) == ("sort", "patched")
    assert len(reader.table("screening")) == 2
    planted = reader.table("profile", symbol="planted_delay")
    assert {(row["build"], row["options"]) for row in planted} == {("patched", "rows=52000;top=60")}
    inserts = reader.table("wal_records", workload="orders", record="Heap/INSERT")
    assert {row["build"] for row in inserts} == {"stock", "patched"}
    assert (reader.results / "figures/index.md").exists()

    assert reader.follow("pagesweep shell").count("Time: ") == 4
    reader.follow()
