"""A release's tarball: from the cache, the machine's Debian mirror or postgresql.org."""

import hashlib
import http.client
import os
import platform
import re
import shutil
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256
from pagesweep.host import process
from pagesweep.progress import log, working

UPSTREAM = "https://ftp.postgresql.org/pub/source"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
TARBALL = "source.tar.bz2"


def fetch_release(wanted: str) -> tuple[str, Path]:
    """The version that `wanted` (18, or 18.6) resolves to, and its checked tarball."""
    reasons = []
    for place, fetch in (
        ("the cache", _from_cache),
        ("this machine's Debian mirror", _from_mirror),
        ("postgresql.org", _from_upstream),
    ):
        try:
            version = fetch(wanted)
        except (PagesweepError, OSError, http.client.HTTPException) as error:
            reasons.append(f"  {place}: {process.tail(str(error), 1)}")
        else:
            log(f"PostgreSQL {version} came from {place}.")
            return version, _entry(version).folder / TARBALL
    raise PagesweepError(
        "\n".join([f"PostgreSQL {wanted} is not to be had:", *reasons])
        + "\nGet its tarball elsewhere, and name it in the study: "
        + f"`postgres: {{path: postgresql-{wanted}.tar.bz2}}`."
    )


def _entry(version: str) -> cache.Entry:
    return cache.entry("downloads", version)


def _newest_first(versions: set[str], wanted: str) -> list[str]:
    fitting = [one for one in versions if one == wanted or re.fullmatch(rf"{wanted}\.\d+", one)]
    return sorted(fitting, key=lambda one: list(map(int, re.findall(r"\d+", one))), reverse=True)


def cached_versions(wanted: str) -> list[str]:
    held = {entry.folder.name for entry in cache.entries(cache.root(), "downloads")}
    return _newest_first(held, wanted)


def _from_cache(wanted: str) -> str:
    for version in cached_versions(wanted):
        entry = _entry(version)
        with entry.lock():  # another run may be fetching it
            if (facts := entry.facts()) and file_sha256(entry.folder / TARBALL) == facts["sha256"]:
                return version
            entry.remove()
    raise PagesweepError("it has no whole copy")


def _keep(version: str, tarball: bytes, sha256: str) -> str:
    if hashlib.sha256(tarball).hexdigest() != sha256:
        raise PagesweepError("the download is cut off or altered: its SHA-256 is wrong")

    def write(folder: Path) -> dict[str, Any]:
        (folder / TARBALL).write_bytes(tarball)
        return {"sha256": sha256}

    _entry(version).ensure(write)
    return version


def _from_upstream(wanted: str) -> str:
    base = os.environ.get("PAGESWEEP_UPSTREAM", UPSTREAM).rstrip("/")
    version = wanted
    if wanted.isdigit():
        names = re.findall(r'href="v([\d.]+)/"', _get(f"{base}/").decode(errors="replace"))
        if not (offered := _newest_first(set(names), wanted)):
            raise PagesweepError("it has no such version")
        version = offered[0]
    address = f"{base}/v{version}/postgresql-{version}.tar.bz2"
    with working(f"Downloading PostgreSQL {version}"):
        sha256 = _get(f"{address}.sha256")[:64].decode(errors="replace")
        return _keep(version, _get(address), sha256)


def _get(address: str) -> bytes:
    with urllib.request.urlopen(address, timeout=30) as answer:
        return bytes(answer.read())


def _from_mirror(wanted: str) -> str:
    """Debian's source package holds the upstream tarball unchanged, under a signed index."""
    lines = list(_source_lines())
    with working("Asking the Debian mirror"), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(lines))
        private = {
            "Dir::Etc::sourcelist": folder / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": folder / "lists",
            "Dir::Cache": folder,
        }
        options = [f"-o{key}={value}" for key, value in private.items()]
        # The machine's hooks would act on its own apt folders.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        (folder / "apt.conf").write_text("".join(f"#clear APT::Update::{h};\n" for h in hooks))
        options += ["-c", str(folder / "apt.conf")]
        env = os.environ | {"LC_ALL": "C"}  # with the user's proxy
        process.attempt(["apt-get", *options, "update"], env=env)  # a suite may be missing
        package = f"postgresql-{wanted[:2]}"
        index = process.attempt(["apt-cache", *options, "showsrc", package], env=env).stdout
        offers = {}
        for stanza in index.split("\n\n"):
            debian = re.search(r"^Version: (\S+)", stanza, re.MULTILINE)
            orig = re.search(rf" (\w{{64}}) \d+ ({package}_(\S+)\.orig\.tar\.bz2)", stanza)
            if debian and orig:
                offers[orig[3].replace("~", "")] = (debian[1], orig[2], orig[1])
        for version in _newest_first(set(offers), wanted):
            release, file, sha256 = offers[version]
            fetch = ["source", "--download-only", "--tar-only", f"{package}={release}"]
            process.attempt(["apt-get", *options, *fetch], env=env, cwd=folder)
            if (folder / file).exists():
                return _keep(version, (folder / file).read_bytes(), sha256)
    raise PagesweepError("it does not serve this version")


def _source_lines() -> Iterator[str]:
    if os.environ.get("PAGESWEEP_MIRROR") == "off":
        raise PagesweepError("turned off by PAGESWEEP_MIRROR")
    system = platform.freedesktop_os_release()
    if system.get("ID") != "debian" or not KEYRING.exists() or not shutil.which("apt-get"):
        raise PagesweepError("this is not Debian")
    own = system.get("VERSION_CODENAME", "sid")
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    targets = [line.split() for line in process.run(listing).splitlines()]
    mirrors = {words[0] for words in targets if words[1:] in ([own], ["stable"], ["sid"])}
    for mirror in sorted(mirrors):
        for suite in dict.fromkeys([own, "stable", "sid"]):
            yield f"deb-src [signed-by={KEYRING}] {mirror} {suite} main\n"
