"""Building a variant in the tree of an earlier one, compiling only what the sizes can change.

Whatever cannot be shown safe raises `Unsafe`, and the caller compiles from clean.
"""

import contextlib
import itertools
import multiprocessing
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep.axes.defined.grid import DATA_BLOCKS, WAL_BLOCKS
from pagesweep.build.dependence import MARKER, Dependence, dependence
from pagesweep.build.snapshot import DEFINITION, MACROS, Snapshot, resized
from pagesweep.build.tree import Call, Tree
from pagesweep.cache import walk
from pagesweep.files import read_json, short_hash, write_json
from pagesweep.host import process
from pagesweep.progress import log

# Under these flags, declarations that nothing uses leave no trace in an object. Not so with
# debug information, link-time optimisation, profiling or -fkeep-inline-functions.
_HARMLESS = re.compile(
    r"-[OIDUm].*|-W(?![alp],).*|-std=.*|-pthread|-pipe|-f(no-)?(strict-aliasing|wrapv|PIC|pic|pie"
    r"|PIE|plt|excess-precision=.*|visibility=.*|unroll-loops|tree-vectorize|omit-frame-pointer"
    r"|stack-protector.*|align-.*|semantic-interposition)"
)
_SCRIPT = re.compile(r"(GNU)?[Mm]akefile.*|.*\.(mk|pl|pm|py|sh|sed|awk|s|S)")


class Unsafe(Exception):
    pass


class SharedTree:
    """A built tree, with every version of the objects that depend on the sizes."""

    def __init__(self, tree: Tree, source: Path) -> None:
        self.tree, self.source = tree, source
        self._state_file = tree.work / "state.json"

    def start(self, data_block: int, wal_block: int, target: Path) -> None:
        """Compile everything."""
        self.forget()
        self.tree.renew(self.source)
        self.tree.configure(data_block, wal_block, remember=self.tree.section.reuse_objects)
        self._save({"calls": self.tree.install(target), "configured": _configured(self.tree)})

    def forget(self) -> None:
        self._state_file.unlink(missing_ok=True)
        for leftover in ("objects", "probe"):
            shutil.rmtree(self.tree.work / leftover, ignore_errors=True)
        (self.tree.work / "answers").unlink(missing_ok=True)

    def edited(self, state: dict[str, Any], objects: set[str]) -> None:
        """Take over a tree in which these objects were compiled from other code than before."""
        if "depends" in state:
            for name in objects & state["depends"].keys():
                for version in self.versions(name, state["depends"].pop(name)):
                    version.unlink(missing_ok=True)
            # What they depend on is found out with the next variant, if there is one.
            state["unexamined"] = sorted(objects.union(state.get("unexamined", ())))
        self._save(state)

    def resize(self, data_block: int, wal_block: int, target: Path) -> None:
        """Turn the tree into another variant."""
        if (state := self.state()) is None:
            raise Unsafe("there is no whole tree of an earlier variant")
        # The state goes back only after a whole build, so a broken-off tree is never used.
        self._state_file.unlink()
        calls = compilations(state["calls"])
        header = self._configure(data_block, wal_block, state["configured"])
        unexamined = state.pop("unexamined", None)
        if "depends" not in state or unexamined is not None:
            _check_inputs(self.tree.path, calls)
            some = calls if unexamined is None else {name: calls[name] for name in unexamined}
            state["depends"] = state.get("depends", {}) | self._analyse(some)
        before, after = self.values(), dict(DEFINITION.findall(header))
        self.tree.rewrite(self.tree.header, header)
        changed, missing = [], []
        for name, macros in state["depends"].items():
            old, new = (self.version(name, macros, values) for values in (before, after))
            if old != new:
                changed.append(name)
                if not old.exists():
                    old.parent.mkdir(exist_ok=True)
                    Path(name).rename(old)
                if new.exists():
                    shutil.copyfile(new, name)
                else:
                    missing.append((old.stat().st_size, name))
        log(f"Compiling {len(missing)} of {len(calls)} objects.")
        # make would not do this: to PostgreSQL's makefiles, a missing object is up to date.
        with ThreadPoolExecutor(process.core_count()) as pool:
            list(pool.map(self._compile, [calls[name] for _, name in sorted(missing)[::-1]]))
        self._link(changed, state["calls"], target)
        self._save(state)

    def snapshot(self, data_block: int, wal_block: int) -> Snapshot | None:
        """A variant whose every object is here, if this is one."""
        if (state := self.state()) is None:
            return None
        header, now = self.tree.header.read_text(), self.values()
        wanted = resized(now, data_block, wal_block)
        set_aside = {
            name: self.version(name, macros, wanted)
            for name, macros in state.get("depends", {}).items()
            if any(now[macro] != wanted[macro] for macro in macros)
        }
        examined = "depends" in state and "unexamined" not in state
        if wanted != now and not (examined and all(map(Path.exists, set_aside.values()))):
            return None
        header = DEFINITION.sub(lambda line: f"#define {line[1]} {wanted[line[1]]}", header)
        return Snapshot(self.tree, state["calls"], header, set_aside)

    def _link(self, changed: list[str], first: list[Call], target: Path) -> None:
        # Some objects are made to follow others; an equal time keeps make from compiling those.
        self.tree.work.touch()
        now = self.tree.work.stat().st_mtime_ns
        for name in changed:
            os.utime(name, ns=(now, now))
        self.link_anew(first, target)
        sources = (path for path in walk(self.tree.path) if path.suffix in (".c", ".h"))
        if any(path.lstat().st_mtime_ns > now for path in sources):
            raise Unsafe("make generated source files that the sizes should not affect")

    def link_anew(self, first: list[Call], target: Path) -> list[Call]:
        """Have make link and install all that it did in its `first` calls. Returns the new ones."""
        # Not every program is declared to depend on the libraries that it takes code from.
        linked = outputs(first) - compilations(first).keys()
        for path in (*linked, *map(str, self.tree.path.rglob("*.a"))):
            with contextlib.suppress(FileNotFoundError):  # after a link that failed
                os.utime(path, (1, 1))
        again = self.tree.install(target)
        if not linked <= outputs(again) <= outputs(first):
            raise Unsafe("make did not make the same programs as for the first variant")
        return again

    def values(self) -> dict[str, str]:
        """Those of MACROS in the variant that the tree was last."""
        return dict(DEFINITION.findall(self.tree.header.read_text()))

    def versions(self, name: str, macros: list[str]) -> list[Path]:
        """Where each version of an object would be, in the order of the sizes."""
        now, sizes = self.values(), itertools.product(DATA_BLOCKS, WAL_BLOCKS)
        return list(dict.fromkeys(self.version(name, macros, resized(now, *s)) for s in sizes))

    def version(self, name: str, macros: list[str], values: dict[str, str]) -> Path:
        key = short_hash([name, [values[macro] for macro in macros]], 24)
        return self.tree.work / "objects" / f"{key}.o"

    def _compile(self, call: Call) -> None:
        command = [str(self.tree.toolchain.compiler), *call.arguments]
        process.run(command, cwd=call.folder, env=self.tree.environment())

    def _save(self, state: dict[str, Any]) -> None:
        files = [*walk(self.tree.path), *walk(self.tree.work / "objects")]
        sizes = {str(path): path.lstat().st_size for path in files}
        write_json(self._state_file, state | {"files": sizes})

    def state(self) -> dict[str, Any] | None:
        """What is known of the tree, if it is whole."""
        with contextlib.suppress(OSError, ValueError):
            state: dict[str, Any] = read_json(self._state_file)
            if all(os.lstat(name).st_size == size for name, size in state["files"].items()):
                return state | {"calls": [Call(at, tuple(words)) for at, words in state["calls"]]}
        return None

    def _configure(self, data_block: int, wal_block: int, expected: dict[str, str]) -> str:
        """The real configure's pg_config.h, made beside the tree so that make sees no change."""
        probe = replace(self.tree, name="probe")
        if not probe.path.exists():
            probe.renew(self.source)
        probe.configure(data_block, wal_block, remember=True)
        if _configured(probe) != expected:
            raise Unsafe("configure's output differs in more than the sizes")
        return probe.header.read_text()

    def _analyse(self, calls: dict[str, Call]) -> dict[str, list[str]]:
        """The macros that each object depends on, for those that depend on any."""
        header = self.tree.header.read_text()
        self.tree.rewrite(self.tree.header, DEFINITION.sub(rf'#define \1 "{MARKER}\1"', header))
        # Workers are forked from a thread that outlives them, and die with this process.
        with ProcessPoolExecutor(
            process.core_count(), multiprocessing.get_context("fork"), process.die_with_parent, (9,)
        ) as pool:
            trees = [self.tree] * len(calls)
            results = pool.map(_dependence, trees, calls.values(), chunksize=16)
            found = dict(zip(calls, results, strict=True))
        self.tree.rewrite(self.tree.header, header)
        depends = {name: set(one.macros) for name, one in found.items()}
        assertions = dict(pair for one in found.values() for pair in one.assertions.items())
        for assertion, macros in assertions.items():
            holders = [name for name, one in found.items() if assertion in one.assertions]
            if not any(macros <= depends[name] for name in holders):
                depends[holders[0]] |= macros
        return {name: sorted(macros) for name, macros in depends.items() if macros}


def _configured(tree: Tree) -> dict[str, str]:
    """Hashes of all that configure wrote, less the tree's path and the values of MACROS."""
    status = (tree.path / "config.status").read_text()
    listed = dict(re.findall(r'^config_(files|headers|links)="(.*)"', status, re.MULTILINE))
    found = {"links": listed.get("links", "")}
    for name in f"{listed['files']} {listed['headers']}".split():
        text = (tree.path / name).read_text().replace(str(tree.path), "")
        if tree.path / name == tree.header:
            text = DEFINITION.sub(r"\1", text)
        found[name] = short_hash(text, 32)
    return found


def outputs(calls: list[Call]) -> set[str]:
    return {
        os.path.normpath(Path(call.folder, call.arguments[call.arguments.index("-o") + 1]))
        for call in calls
        if "-o" in call.arguments
    }


def compilations(calls: list[Call]) -> dict[str, Call]:
    """The calls that compile, by the object that each writes. The others link."""
    found = {}
    for call in calls:
        words = list(call.arguments)
        if not any(word.endswith((".c", ".s", ".S", ".h")) or word == "-" for word in words):
            continue
        if "-c" not in words or "-o" not in words:
            raise Unsafe(f"the compiler is also used for more than objects: cc {' '.join(words)}")
        name = os.path.normpath(Path(call.folder, words.pop(words.index("-o") + 1)))
        rest = [word for word in words if word not in ("-c", "-o") and not word.endswith(".c")]
        if odd := [word for word in rest if not _HARMLESS.fullmatch(word)]:
            raise Unsafe(f"with {odd[0]}, unused declarations may change an object")
        found[name] = call
    return found


def _check_inputs(tree: Path, calls: dict[str, Call]) -> None:
    """The sizes must have no way into the binaries but through the calls that were seen."""
    mention = re.compile(rf"^[^#\n]*\b({'|'.join(MACROS)})\b".encode(), re.MULTILINE)
    header = re.compile(rb"^[^#\n]*\bpg_config\.h\b", re.MULTILINE)
    tables, readers = [], []
    for path in walk(tree):
        if path.suffix in (".o", ".bc") and str(path) not in calls:
            raise Unsafe(f"{path.name} was not made by the C compiler")
        if not {"t", "test", "tools", "doc"}.isdisjoint(path.relative_to(tree).parts):
            continue
        if path.suffix == ".dat" and mention.search(path.read_bytes()):
            tables.append(path.name)
        elif _SCRIPT.fullmatch(path.name):
            if mention.search(text := path.read_bytes()):
                raise Unsafe(f"the script {path.name} reads a size")
            if path.suffix not in ("", ".mk", ".in", ".global") and header.search(text):
                readers.append(path.name)
    # A table's generator passes a size's name on to C, unless it can look the value up.
    if tables and readers:
        raise Unsafe(f"{tables[0]} names a size, and the script {readers[0]} reads pg_config.h")


def _dependence(tree: Tree, call: Call) -> Dependence:
    words = list(call.arguments)
    del words[words.index("-o") : words.index("-o") + 2]
    words[words.index("-c")] = "-E"
    command = [str(tree.toolchain.compiler), *words, "-P", "-w"]
    done = process.attempt(command, cwd=call.folder, env=tree.environment())
    return Dependence(frozenset(MACROS), {}) if done.returncode else dependence(done.stdout)
