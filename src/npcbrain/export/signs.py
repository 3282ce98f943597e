"""Signs in users' names, as words. An identifier drops signs, so -1 and 1 would be named alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from npcbrain.export.names import distinct, words

_WORDS = {
    **{"-": "minus", "+": "plus", "±": "plus minus", "*": "star", "/": "slash", "^": "caret"},
    **{"<": "less", ">": "greater", "=": "equal", "≤": "less equal", "≥": "greater equal"},
    **{"≠": "not equal", "!": "not", "¬": "not", "&": "and", "|": "bar", "%": "percent"},
    **{".": "dot", "?": "question", "#": "hash", "@": "at", "$": "dollar", "_": "underscore"},
    **{"(": "open", ")": "close", "[": "open square", "]": "close square", "\\": "backslash"},
    **{"{": "open curly", "}": "close curly", '"': "quote", "`": "backtick", "°": "degrees"},
    **{"←": "left", "→": "right", "↑": "up", "↓": "down", "↖": "up left", "↗": "up right"},
    **{"↙": "down left", "↘": "down right"},
}
_LETTER = r"[^\W_]"  # or a digit
_SIGN = rf"(?<!{_LETTER})[-+](?={_LETTER}|\.\d)|(?<={_LETTER})[-+](?!{_LETTER})"  # not move-left
_POINT = r"(?<![\w.])(\d*)\.(?=\d)"  # not ray.0
# Without these a name means something else. Any other sign is spelled only to tell names apart.
_TELLING = re.compile(rf"{_SIGN}|{_POINT}|^[!~^¬]|[<>±≤≥≠←-↙]")
_OPERATOR = re.compile(rf"{_SIGN}|[+*^<>=!~¬&|±≤≥≠←-↙]")
_ANY = re.compile(r"[^\w\s]")


def spoken(names: Sequence[str], spell: Callable[[str], str]) -> list[str]:
    """The text from which to `spell` each name's identifier: an ordinary name itself, `minus 1`
    for -1, and `hp percent` for hp% if there is also an hp."""
    texts = [_by_itself(name) for name in names]
    for group in _alike(texts, spell):
        for index in group:
            texts[index] = _spelled_out(names[index], _ANY)
    for group in _alike(texts, spell):
        lowered = [texts[index].lower() for index in group]
        for index, lower in zip(group, lowered, strict=True):
            if lowered.count(lower) > 1 and texts[index].islower():
                texts[index] += " lower"
            elif lowered.count(lower) > 1 and texts[index].isupper():
                texts[index] += " upper"
    # The first name of a spelling owns it for good, so after -1 has had ACTION_1, 1 cannot.
    owners: dict[str, int] = {}
    for index, name in enumerate(names):
        owner = owners.setdefault(spell(name), index)
        if texts[index] == name and spell(texts[owner]) != spell(name):
            halves = re.split(r"-(?=\d)", _ascii_signs(names[owner]))
            positive = "+".join(halves)
            is_opposite = "".join(halves) == name and positive not in names
            texts[index] = _spelled_out(positive, _OPERATOR) if is_opposite else f"{name} plain"
    return texts


def identifiers(
    plain: Sequence[str], said: Sequence[str], reserved: Sequence[str] = ()
) -> list[str]:
    """Distinct ones from those that are `said`. One that is `plain` as well has the first claim."""
    order = sorted(range(len(said)), key=lambda index: said[index] != plain[index])
    found = dict(zip(order, distinct((said[index] for index in order), reserved), strict=True))
    return [found[index] for index in range(len(said))]


def _ascii_signs(name: str) -> str:
    return re.sub("[−–]", "-", unicodedata.normalize("NFKC", name))


def _by_itself(name: str) -> str:
    text = _ascii_signs(name)
    if not re.search(_LETTER, text):
        return _spelled_out(name, re.compile(r"\S"))
    outside_brackets = re.sub(r"<\w[^<>]*>", "", text)  # as in <none>
    return _spelled_out(name, _OPERATOR) if _TELLING.search(outside_brackets) else name


def _spelled_out(name: str, signs: re.Pattern[str]) -> str:
    def word(found: re.Match[str]) -> str:
        sign = found[0]
        if unicodedata.category(sign)[0] not in "PS":  # an accent or a joiner
            return sign
        if sign == "!" and found.end() == len(found.string):
            return " bang"
        return f" {_WORDS.get(sign) or unicodedata.name(sign, sign).lower()} "

    plain = _ascii_signs(name)
    text = re.sub(_POINT, r"\1 point ", signs.sub(word, plain))
    return name if words(text) == words(plain) else text


def _alike(texts: Sequence[str], spell: Callable[[str], str]) -> list[list[int]]:
    """Groups of indices whose identifiers are the same, or as close as RAY_45 and RAY45."""
    groups = defaultdict(list)
    for index, text in enumerate(texts):
        whole = "".join(words(text)).lower()  # Long names may be alike only since they are cut.
        groups[re.sub(r"(?<!\d)_|_(?!\d)", "", spell(text)), whole].append(index)
    return [group for group in groups.values() if len(group) > 1]
