"""Users' names as identifiers, string literals and comments. They never become code."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_LONGEST = 48  # characters of an identifier that come from one name
# Such a file would hide a standard C header, or be hidden by a standard Lua module.
_LIBRARY_NAMES = {
    *("assert", "complex", "ctype", "errno", "features", "float", "limits", "locale", "math"),
    *("memory", "signal", "stdbool", "stddef", "stdint", "stdio", "stdlib", "string", "strings"),
    *("threads", "time", "bit", "coroutine", "debug", "io", "jit", "love", "os", "package"),
    *("table", "utf8"),
}


def words(name: str) -> list[str]:
    """ASCII letters and digits. An accent is dropped; another script's letter is its code point."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    found = re.findall(r"[A-Za-z0-9]+|[^\W_]", plain)
    if not found:  # only signs, such as "+"
        return [f"u{ord(sign):04x}" for sign in name]
    return [word if word.isascii() else f"u{ord(word):04x}" for word in found]


def snake(name: str) -> str:
    return "_".join(words(name))[:_LONGEST].rstrip("_")


def upper(name: str) -> str:
    return snake(name).upper()


def pascal(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in words(name))[:_LONGEST]


def camel(name: str) -> str:
    return name[0] + pascal(name)[1:]


def symbol(name: str) -> str:
    """A brain's name as the start of an identifier, and as its files' name."""
    text = snake(name)
    return f"brain_{text}" if text[0].isdigit() or text.lower() in _LIBRARY_NAMES else text


def distinct(identifiers: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """One that is reserved or taken gets the first number that frees it."""
    wanted = list(identifiers)
    taken = set(reserved)
    claimed = taken | set(wanted)
    result = []
    for identifier in wanted:
        free, number = identifier, 1
        while free in (taken if number == 1 else claimed):
            number += 1
            free = f"{identifier}_{number}"
        taken.add(free)
        claimed.add(free)
        result.append(free)
    return result


def plain_words(names: Iterable[str]) -> list[str]:
    """Upper-case ends of private identifiers, which stay distinct without their underscores."""
    taken = {"COUNT"}
    result: list[str] = []
    for word in (upper(name)[:32].rstrip("_") for name in names):
        while word.replace("_", "") in taken:
            word += f"_{len(result)}"
        taken.add(word.replace("_", ""))
        result.append(word)
    return result


def comment(text: str) -> str:
    """One line that can end no comment, start none, and end no HTML script element."""
    line = "".join(c if c.isprintable() and c != "\\" else " " for c in text)
    # Of the pairs below, "??" starts a C trigraph and "//!" a JASS preprocessor line.
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*!])|(?<=\?)(?=\?)|(?<=<)(?=[/!A-Za-z])", " ", line)


def quoted(text: str, escape: Callable[[str], str], *, ascii_only: bool = False) -> str:
    """A double-quoted literal. `escape` spells one character in the language's own way."""

    def spelled(c: str) -> str:
        if c in '"\\':
            return f"\\{c}"
        return c if c.isprintable() and (c.isascii() or not ascii_only) else escape(c)

    return '"' + "".join(map(spelled, text)) + '"'


def utf16_escape(c: str) -> str:
    """As C# and JavaScript write it."""
    digits = c.encode("utf-16-be").hex()
    return "".join(f"\\u{digits[at : at + 4]}" for at in range(0, len(digits), 4))
