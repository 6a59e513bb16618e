"""Words and numbers for rendered pages: real ones from Debian's word lists, and made-up ones."""

# ruff: noqa: RUF001 (letters of other scripts are meant)

import functools
from collections import defaultdict
from pathlib import Path

import numpy as np

from toolkit.errors import TkError

# By script: Debian package and file. Repeats make a language more common.
WORD_LISTS = {
    "latin": (
        *[("wamerican", "/usr/share/dict/american-english")] * 4,
        *[("wfrench", "/usr/share/dict/french")] * 2,
        ("wngerman", "/usr/share/dict/ngerman"),
        ("wspanish", "/usr/share/dict/spanish"),
        ("witalian", "/usr/share/dict/italian"),
    ),
    "cyrillic": (
        *[("hunspell-ru", "/usr/share/hunspell/ru_RU.dic")] * 2,
        ("wbulgarian", "/usr/share/dict/bulgarian"),
    ),
}
# A list holds mostly long words, and running text mostly short ones.
_LENGTHS = (2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11)

# What begins a syllable, and what ends it. Repeats make a letter more common.
_SYLLABLES = {
    "latin": (
        "b c c d d f g h h j k l l l m m n n p p qu r r r s s s t t t v w y z th th ch sch st pr tr - - - -",
        "a a a e e e e e i i i o o o u u é ä y en en er er es an in on ar re nd nt ou it is et al ing "
        "ll ff ex",
    ),
    "cyrillic": (
        "б в в г д ж з к к л л м н н п р с с т т ф х ц ч ш щ -",
        "а а е е и и о о о у ы ь я ю ой ен",
    ),
    "greek": ("β γ δ ζ θ κ λ μ ν ξ π ρ σ τ τ φ χ ψ -", "α ά ε έ η ι ί ο ό υ ω ος ον αι"),
    "arabic": (" ".join("بتثجحخدذرزسشصضطعغفقكلمنه"), "ا و ي ل ن ر م - -"),
    "hebrew": (" ".join("אבגדהזחטכלמנסעפצקרשת"), "ו י ה ת ר ל - -"),
    "devanagari": (" ".join("कखगचजटडतथदधनपबभमयरलवशसह"), "ा ि ी ु े ो ं ्र - -"),
    "cjk": (" ".join("のにはをたがでてとしれカタナ日本国年大学時間東京発電気書語議機議線場業新開関"), "-"),
}


def made_up_word(script: str, rng: np.random.Generator) -> str:
    """A word with the script's usual shapes."""
    starts, ends = (part.split() for part in _SYLLABLES[script])
    count = rng.choice((1, 1, 2, 2, 2, 3, 3, 4))
    word = "".join(starts[rng.integers(len(starts))] + ends[rng.integers(len(ends))] for _ in range(count))
    return word.replace("-", "")


def listed_word(word_list: tuple[str, str], rng: np.random.Generator) -> str:
    words = _by_length(*word_list)[_LENGTHS[rng.integers(len(_LENGTHS))]]
    return words[rng.integers(len(words))]


@functools.cache
def _by_length(package: str, file: str) -> dict[int, list[str]]:
    if not Path(file).exists():
        raise TkError(f"{file}: no such word list; install Debian's {package}")
    words = defaultdict(list)
    for line in Path(file).read_text("utf-8").splitlines():
        word = line.partition("/")[0]  # Hunspell's flags follow a slash
        if word.isalpha() and word.islower():
            words[len(word)].append(word)
    return words


def number(rng: np.random.Generator) -> str:
    value = 10 ** rng.uniform(0, 5)
    return f"{value:,.2f}" if rng.random() < 0.5 else str(int(value))


_FIGURES = (
    "#.##", "##.#", "#.###", "##.##", "(##.#)", "##%", "##/##/####", "##:##", "###-####", "########",
    "$#,###", "-#.##", "[#, #]", "##-##", "#", "##", "###", "####", "<#.##", "#,##", "=##", "+#.#",
)  # fmt: skip


def figure(rng: np.random.Generator) -> str:
    """A table's or a receipt's entry. Every digit is as likely as any other, so none can be guessed."""
    pattern = _FIGURES[rng.integers(len(_FIGURES))]
    return "".join(str(rng.integers(10)) if mark == "#" else mark for mark in pattern)
