"""Typed access to parsed TOML and JSON, with errors that say where the fault is."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from quality.model import HarnessError

T = TypeVar("T")


class Fields:
    def __init__(self, value: object, where: str) -> None:
        if not isinstance(value, dict):
            raise HarnessError(f"{where}: expected a table of keys and values")
        self._values: dict[str, object] = value
        self.where = where

    @staticmethod
    def of_toml(path: Path) -> "Fields":
        try:
            return Fields(tomllib.loads(read_text(path)), str(path))
        except tomllib.TOMLDecodeError as error:
            raise HarnessError(f"{path}: not valid TOML: {error}") from error

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def error(self, message: str) -> HarnessError:
        return HarnessError(f"{self.where}: {message}")

    def allow(self, *keys: str) -> None:
        for key in self:
            if key not in keys:
                raise self.error(f"unknown key `{key}`; the keys are {', '.join(keys)}")

    def raw(self, key: str) -> object:
        return self._values.get(key)

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = default if self.raw(key) is None else self.raw(key)
        if value is None:
            raise self.error(f"`{key}` is missing")
        if not isinstance(value, kind):
            raise self.error(f"`{key}` must be of type {kind.__name__}")
        return value

    def table(self, key: str) -> "Fields":
        return Fields(self.get(key, dict, {}), f"{self.where}: {key}")

    def tables(self, key: str) -> list["Fields"]:
        items = enumerate(self.get(key, list, []), 1)
        return [Fields(item, f"{self.where}: {key} {number}") for number, item in items]

    def strings(self, key: str) -> tuple[str, ...]:
        items = self.get(key, list, [])
        if not all(isinstance(item, str) for item in items):
            raise self.error(f"`{key}` must be a list of strings")
        return tuple(items)


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise HarnessError(f"cannot read {path}: {error}") from error
