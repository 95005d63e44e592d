"""Hosts as people have them, and other installs."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig

import psutil
import pytest

from project import COMMITS, ROOT, Project, jobs, own_server, study, until

READS = {"name": "r", "kind": "pgbench", "scale": 1, "clients": 1, "warmup": 0, "duration": 1}


@pytest.mark.real
@pytest.mark.campaign
def test_an_awkward_folder_and_environment_change_nothing(open_folder, tmp_path):
    closed = open_folder()
    closed.chmod(0o700)  # like root's home
    (folder := closed / "mein Prüfstand's $x" / ("long-" * 40)).mkdir(parents=True)
    (folder / ".psqlrc").write_text("SELECT 1 / 0;")
    (folder / "setup.sql").write_text(f"-- {closed}\nCREATE TABLE größe AS SELECT 1.5 AS n;")
    (folder / "q.sql").write_text("TABLE größe")
    project = Project(folder)
    project.env = {
        "HOME": str(folder),
        "PSQLRC": str(folder / ".psqlrc"),
        "PGOPTIONS": "-c work_mem=77MB -c default_transaction_read_only=on",
        "PGSERVICE": "missing",
        "PAGESWEEP_MIRROR": "off",
    }
    if not subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de"]).returncode:
        project.env |= {"LOCPATH": str(tmp_path), "LC_ALL": "de"}
    mine = {"name": "m", "kind": "sql", "setup": "setup.sql", "queries": "q.sql"}
    odd = 'it\'s "$(id)" #;\\'
    with own_server(open_folder()) as theirs, theirs.connect() as connection:
        project.env["PGHOST"] = str(theirs.home / "socket")
        project.write(study(READS, mine, settings={"my.note": odd})).run("tables", umask=0o077)
        tables = connection.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone()
    assert tables == (0,)
    for record in project.records():
        assert record["settings"]["work_mem"] == str(4 * 2**20)
    assert project.mean("tps") > 1
    assert project.records()[0]["queries"][0]["rows"] == 1
    assert project.records()[0]["asked_settings"]["my.note"] == odd


@pytest.mark.real
@pytest.mark.campaign
def test_a_cache_in_an_awkward_folder_still_compiles(open_folder):
    (folder := open_folder() / "mein Prüfstand: $x").mkdir()
    project = Project(folder)
    project.env = {"PAGESWEEP_CACHE": ""}
    project.write(study(READS)).run("tables", umask=0o077)
    assert project.mean("tps") > 1
    assert "Freed 0 MB" not in project.pagesweep("clean")


@pytest.mark.real
@pytest.mark.privileged
def test_the_server_is_unprivileged_and_closed_to_other_users(project):
    if os.geteuid():
        pytest.skip("needs root, to act as another user")
    run = project.write(study(COMMITS | {"duration": 3})).start("run", "oltp")
    until(lambda: any(child.name() == "pgbench" for child in _children(run)))
    server = until(lambda: [one for one in project.processes() if "-D" in one.cmdline()])[0]
    assert server.uids().effective != 0
    assert server.net_connections("inet") == []
    (socket,) = {one.laddr for one in server.net_connections("unix") if one.laddr}
    stranger = next(n for n in range(60000, 61000) if n not in {u.pw_uid for u in pwd.getpwall()})
    assert subprocess.run(["test", "-S", socket]).returncode == 0
    assert subprocess.run(["test", "-S", socket], user=stranger, cwd="/").returncode == 1
    assert run.wait() == 0


def _children(run):
    return [one for one in psutil.Process(run.pid).children(recursive=True) if one.is_running()]


@pytest.mark.real
@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.campaign)])
def test_an_install_runs_a_study_and_writes_nothing_into_itself(project, open_folder, way):
    folder = open_folder()
    requirement = f"git+file://{ROOT}"
    if way == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-w", "-o", folder, ROOT], check=True)
        (requirement,) = folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    pins = ["--constraint", ROOT / "envs/constraints.txt"]
    if way == "wheel":  # with the libraries that are here already
        (packages,) = folder.glob("env/lib/*/site-packages")
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        project.env = {
            "PYTHONPATH": "",
            "PATH": f"{os.environ['PATH']}:{sysconfig.get_path('scripts')}",
        }
        pins = ["--no-deps", "--ignore-installed"]
    subprocess.run([folder / "env/bin/pip", "install", "--quiet", *pins, requirement], check=True)
    before = {path: path.lstat().st_mtime_ns for path in (folder / "env").rglob("*")}
    project.command = [str(folder / "env/bin/pagesweep")]
    project.pagesweep("init")
    assert jobs(project.run("study.yaml", "--dry-run"))["build_variant"] == 3
    olap = {"name": "h", "kind": "tpch", "scale": 0.01, "queries": 6, "runs": 1}
    assert "Report: results/s/report.html" in project.write(study(READS, olap)).run("study.yaml")
    assert project.mean("seconds", step="q06") > 0
    assert {path: path.lstat().st_mtime_ns for path in (folder / "env").rglob("*")} == before
    shutil.rmtree(folder)
