"""The kinds of value in a study file."""

import contextlib
import functools
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    WrapValidator,
    create_model,
    model_validator,
)

from pagesweep import cache
from pagesweep.axes import AXES
from pagesweep.axes.axis import Axis
from pagesweep.axes.values import SCALAR
from pagesweep.core import units
from pagesweep.errors import PagesweepError, suggest
from pagesweep.keys.document import Place

T = TypeVar("T")
S = TypeVar("S", bound="Section")

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


class Problem(ValueError):
    """A mistake at a place below the section that found it."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class Problems(ValueError):
    """Several mistakes, so that the user learns of all at once."""

    def __init__(self, found: Iterable[Problem]) -> None:
        self.found = list(found)
        super().__init__("\n".join(map(str, self.found)))


def raise_all(found: Iterable[Problem]) -> None:
    if problems := list(found):
        raise problems[0] if len(problems) == 1 else Problems(problems)


@dataclass(frozen=True)
class Validation:
    """The context of a validation."""

    defaults: dict[str, str] = field(default_factory=dict)  # by key, in place of the model's
    earlier: bool = False  # an earlier release has measured the study, so it must open as it is


def reading(info: ValidationInfo) -> Validation:
    return info.context or Validation()


class Section(BaseModel):
    """A mapping of the study file. It takes no unknown key, and an empty value is the default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise Problem((key,), f"unknown key. {cls._cure(key)}")
        if not reading(info).earlier:
            raise_all(one for key, value in data.items() for one in cls._ambiguous(key, value))
        defaults = {k: v for k, v in reading(info).defaults.items() if k in cls.model_fields}
        return defaults | {key: value for key, value in data.items() if value is not None}

    @classmethod
    def _ambiguous(cls, key: str, given: Any) -> Iterator[Problem]:
        values = listed(given) if _is_number(cls.model_fields[key].annotation) else []
        for index, value in enumerate(values):
            try:
                units.check_grouping(value)
                if index and re.fullmatch(r"0\d\d", str(value)):  # YAML splits [2,050]
                    before = values[index - 1]
                    raise units.ambiguous(
                        f"{before},{value}", f"[{before}, {int(value)}]", f"{before}{value}"
                    )
            except ValueError as error:
                yield Problem((key, index), str(error))

    def inputs(self) -> list["Input"]:
        """Every file or folder that this section and those below it read."""
        return list(dict.fromkeys(one for _, value in self for one in _inputs(value)))

    @classmethod
    def _cure(cls, key: str) -> str:
        if re.match(r"\d{3}", key):  # YAML splits {rate: 2,000}
            return "A comma ends a value here: write the number before it without one."
        homes = [name for name, one in cls.model_fields.items() if _takes(one.annotation, key)]
        return f"Move it under {homes[0]}." if len(homes) == 1 else suggest(key, cls.model_fields)


def _inputs(value: Any) -> list["Input"]:
    if isinstance(value, tuple):
        return [one for part in value for one in _inputs(part)]
    if isinstance(value, Input):
        return [value]
    return value.inputs() if hasattr(value, "inputs") else []


def _is_number(annotation: Any) -> bool:
    return annotation in (int, float) or any(map(_is_number, get_args(annotation)))


def _takes(annotation: Any, key: str) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return key in annotation.model_fields
    return any(_takes(part, key) for part in get_args(annotation))


@functools.cache
def default_of(section: type[Section], key: str) -> Any:
    """As it is read, and not as it is spelt."""
    given = section.model_fields[key]
    if given.is_required() or given.default is None:
        return None
    reader: Any = Annotated[given.annotation, *given.metadata, None]  # the list may be empty
    return TypeAdapter(reader).validate_python(given.default)


def spelt(default: Any) -> Any:
    """A default as a study file would spell it. It is read like any other value."""
    return default


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("the list is empty. Give at least one value.")
    seen: set[T] = set()
    for index, value in enumerate(values):
        if value in seen:
            raise Problem((index,), "repeats an earlier value of this list. Remove it.")
        seen.add(value)
    return values


Many = Annotated[tuple[T, ...], BeforeValidator(listed)]
Distinct = Annotated[tuple[T, ...], BeforeValidator(listed), AfterValidator(_distinct)]


def axis_field(axis: Axis) -> Any:
    return Field(axis.default and (axis.default,), description=f"Axis: {axis.meaning}")


def with_axes(section: str) -> Callable[[type[S]], type[S]]:
    """Gives a section a key for each of its axes. It declares only those that code reads."""

    def extend(model: type[S]) -> type[S]:
        listing: Any = Distinct
        keys: dict[str, Any] = {
            axis.key: (listing[axis.value] | None, axis_field(axis))
            for axis in AXES.values()
            if axis.section == section and axis.key not in model.model_fields
        }
        return create_model(model.__name__, __base__=model, __module__=model.__module__, **keys)

    return extend


def matching(pattern: str, form: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not possible here. Use {form}.")
        return value

    return AfterValidator(check)


def _whole_seconds(value: Any) -> int:
    seconds = units.parse_time(value)
    if seconds.denominator != 1:
        raise ValueError(f"{value} is not whole seconds. Did you mean {max(1, round(seconds))}s?")
    return int(seconds)


def _share(value: Any, info: ValidationInfo) -> float:
    return units.parse_share(value, 1) if reading(info).earlier else units.parse_share(value)


def _path(value: str) -> str:
    if not value or re.search(r"[\x00-\x1f]", value):
        raise ValueError(f"{value!r} is not a path.")
    return os.path.normpath(os.path.expanduser(value))  # noqa: PTH111 (Path's raises)


def _matches(value: Any) -> list[Any]:
    """The files that a pattern stands for, with 2 before 10. A suffix like `@3` goes to each."""
    if isinstance(value, dict) and "file" in value:
        return [value | {"file": one} for one in _matches(value["file"])]
    if not isinstance(value, str) or not re.search(r"[*?[]", value):
        return [value]
    pattern = re.sub(r"@\d+$", "", value)
    if Path(_path(pattern)).exists():
        return [value]
    if not (found := glob.glob(_path(pattern), recursive=True)):  # noqa: PTH207 (may be absolute)
        raise ValueError(f"{pattern} matches no file. Paths start at the working directory.")
    found.sort(key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(20), path), path))
    return [path + value[len(pattern) :] for path in found]


Globbed = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda given: [m for one in listed(given) for m in _matches(one)]),
]


@dataclass(frozen=True)
class Input:
    """A file or folder that the study names. Its content identifies it, not its place or time."""

    path: str
    sha256: str

    @classmethod
    def read(cls, value: Any) -> "Input":
        if not isinstance(value, str):
            raise ValueError("must be a path.")
        path = _path(value)
        try:
            return cls(path, cache.content_sha256(Path(path)))
        except OSError as error:
            raise ValueError(
                f"{error.filename}: {error.strerror}. Paths start at the working directory."
            ) from None

    def unchanged(self) -> Path:
        """The path, if it still holds what it did when the run was planned."""
        with contextlib.suppress(OSError):
            if cache.content_sha256(Path(self.path)) == self.sha256:
                return Path(self.path).absolute()
        raise PagesweepError(f"{self.path} has changed since this run began. Run the study again.")


class Program(Input):
    """An input that is run. It is never copied into the results."""


def or_auto(form: str) -> WrapValidator:
    """For a union with `auto`, whose other values have this form."""

    def read(value: Any, usual: Callable[[Any], Any]) -> Any:
        try:
            return usual("auto" if str(value).lower() == "auto" else value)
        except ValidationError:
            raise ValueError(f"{value!r} is not possible here. Use auto, {form}.") from None

    return WrapValidator(read)


AS_TIME = PlainSerializer(units.spell_time, when_used="json")

Name = Annotated[
    str, matching(NAME, "up to 64 letters, digits and . _ -, starting with a letter or digit")
]
Seconds = Annotated[int, Field(le=10**7), BeforeValidator(_whole_seconds), AS_TIME, SCALAR]
Duration = Annotated[int, Field(ge=1, le=10**7), BeforeValidator(_whole_seconds), AS_TIME, SCALAR]
Share = Annotated[
    float,
    BeforeValidator(_share),
    PlainSerializer(lambda share: f"{share * 100:.9f}".rstrip("0").rstrip(".") + "%"),
    SCALAR,
]
PathText = Annotated[str, AfterValidator(_path)]
InputPath = Annotated[
    Input,
    PlainValidator(Input.read),
    PlainSerializer(lambda given: given.path, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
