"""An argument parser for formulas, which often start with a minus sign."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from gradproof.cli.output import Exit, notice

_LONG_OPTION = re.compile(r"--[A-Za-z][\w-]*(=|$)")


class Parser(argparse.ArgumentParser):
    """The options of one command. Whatever is not spelled like an option is a value."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        declared = self._option_string_actions
        options: list[str] = []
        values: list[str] = []
        pending = list(arguments)
        while pending and (word := pending.pop(0)) != "--":
            takes_value = word in declared and declared[word].nargs != 0
            if takes_value and pending and pending[0] not in (*declared, "--"):
                value = pending.pop(0)
                options += [f"{word}={value}"] if value.startswith("-") else [word, value]
            elif word.partition("=")[0] in declared:
                options.append(word)
            elif _LONG_OPTION.match(word):
                self.error(unknown("option", word.partition("=")[0], list(declared)))
            else:
                values.append(word)
        values += pending
        return self.parse_args([*options, "--", *values] if values else options)

    def error(self, message: str) -> NoReturn:
        notice(f"Error: {message.rstrip('.')}. See {self.prog} --help.")
        raise SystemExit(Exit.BAD_INPUT)


def unknown(kind: str, word: str, known: Sequence[str]) -> str:
    """Say that `word` is none of `known`, and which of them it resembles."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, known, n=1)
    return f"there is no {kind} {word}" + (f" (the nearest is {nearest[0]})" if nearest else "")
