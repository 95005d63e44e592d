"""The analysis that decides which objects are shared, checked against the compiler."""

import random
import shutil
import subprocess

import pytest

from pagesweep.build.dependence import MARKER, dependence
from pagesweep.build.includes import reached
from pagesweep.build.sharing import Unsafe, _check_inputs, compilations
from pagesweep.build.tree import Call

HEADER = """
typedef struct Late Late;
typedef union { char data[SIZE]; double align; } Block;
struct Late { int n; char page[SIZE / 2]; };
typedef struct __attribute__((aligned(8))) Odd { char c[SIZE]; } Odd;
enum Limits { FIRST = SIZE, SECOND };
extern char table[SIZE];
extern char (*row)[SIZE];
extern int (wrapped)[SIZE];
extern char one[SIZE], two[SIZE];
typedef Block *(*Maker)(void);
static inline int half(void) { const char *s = "};"; return SIZE / 2 + (s[0] == '}'); }
static inline int quarter(void) { return half() / 2; }
_Static_assert(SIZE >= 1024, "too small");
typedef int Plain;
static inline int plain(void) { return 7; }
"""
USES = [
    "SIZE",
    "sizeof(Block)",
    "sizeof(Late)",
    "sizeof(Odd)",
    "sizeof(struct Odd)",
    "SECOND",
    "sizeof(table)",
    "sizeof(*row)",
    "sizeof(wrapped)",
    "sizeof(one)",
    "sizeof(*((Maker) 0)())",
    "quarter()",
]
SAFE = """
typedef struct Late Late;
typedef union { char data[SIZE]; double align; } Block;
struct Late { int n; char page[SIZE / 2]; };
enum Limits { FIRST = SIZE, SECOND };
extern char table[SIZE];
extern void write_block(Block *block, int count);
typedef Block *(*Maker)(void);
static inline int half(void) { const char *s = "};"; return SIZE / 2 + (s[0] == '}'); }
_Static_assert(SIZE >= 1024, "too small");
static inline int plain(void) { return 7; }
"""


def macros(text):
    return dependence(text.replace("SIZE", f'"{MARKER}SIZE"')).macros


def test_declarations_that_nothing_uses_do_not_count():
    assert macros(SAFE + "int f(void) { return plain(); }") == set()


def test_a_static_assertion_is_noted_for_some_file_to_check():
    found = dependence(SAFE.replace("SIZE", f'"{MARKER}SIZE"'))
    assert list(found.assertions.values()) == [{"SIZE"}]


@pytest.mark.parametrize(
    "code",
    [
        "static Block b;",
        "struct Late late;",
        "extern int n = SIZE;",
        "struct { char c[SIZE]; } variable;",
        "static inline __attribute__((used)) int kept(void) { return SIZE; }",
        "#pragma pack(SIZE)\n",
        "int old(a) int a; { return SIZE; }",
        "int unfinished(void) { { SIZE",
    ],
)
def test_whatever_may_make_code_counts(code):
    assert macros(SAFE + code) == {"SIZE"}


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_no_file_is_called_free_whose_object_the_compiler_changes():
    def compiled(text, size):
        command = ["gcc", "-O2", "-w", "-S", "-xc", f"-DSIZE={size}", "-o-", "-"]
        return subprocess.run(command, input=text, capture_output=True, text=True).stdout

    seeded, lines = random.Random(1), HEADER.strip().splitlines()
    free = changed = 0
    for use in [*USES, *["plain()"] * 12] * 3:
        word = use.strip("()*").split("(")[-1].split()[-1].strip("*)")
        needed = [line for line in lines if word in line or seeded.random() < 0.4]
        text = "\n".join([*needed, f"int f(void) {{ return {use}; }}"])
        differs = compiled(text, 1024) != compiled(text, 8192)
        assert not differs or macros(text) == {"SIZE"}, text
        free, changed = free + (not macros(text)), changed + differs
    assert free >= 3
    assert changed >= 20


@pytest.mark.parametrize("flag", ["-g", "-flto", "-fprofile-use", "-MMD", "-Wa,-g"])
def test_flags_that_may_record_unused_declarations_turn_sharing_off(flag):
    with pytest.raises(Unsafe, match=flag):
        compilations([Call("/src", ("-O2", flag, "-c", "-o", "a.o", "a.c"))])


def test_linking_is_told_from_compiling():
    compiles = Call("/src", ("-O2", "-march=native", "-I..", "-c", "-o", "a.o", "a.c"))
    assert compilations([compiles, Call("/src", ("a.o", "-o", "a"))]) == {"/src/a.o": compiles}


def test_a_table_may_name_a_size_unless_a_script_can_look_it_up(tmp_path):
    (tmp_path / "guc_parameters.dat").write_text("{ boot_val => 'BLCKSZ' }")
    (tmp_path / "generate.pl").write_text("# not from pg_config.h\nprint $entry->{boot_val};")
    _check_inputs(tmp_path, {})
    (tmp_path / "generate.pl").write_text("FindDefinedSymbol('pg_config.h', $entry->{boot_val});")
    with pytest.raises(Unsafe, match=r"generate\.pl reads pg_config\.h"):
        _check_inputs(tmp_path, {})


def test_an_edit_reaches_all_that_includes_it_and_nothing_else():
    files = {
        "a.c": b'#include "utils/outer.h"',
        "b.c": b"#  include<inner.h>",
        "c.c": b'#include "other.h"\n/* does not include inner.h */',
        "d.c": b'#if __has_include("inner.h")',
        "e.c": b"#include CHOSEN_HEADER",
        "f.c": b'#include "b.c"',
        "outer.h": b'#ifdef X\n#include "../inner.h"\n#endif',
        "inner.h": b'#include "outer.h"',
    }
    assert reached({"inner.h"}, files.items()) == files.keys() - {"c.c"}
    assert reached({"a.c"}, files.items()) == {"a.c", "e.c"}
