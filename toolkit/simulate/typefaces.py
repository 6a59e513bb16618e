"""The typefaces of rendered pages, all from Debian's packages, and words to set in them."""

# ruff: noqa: RUF001 (letters of other scripts are meant)

import fnmatch
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageFont

from toolkit.errors import TkError

# Debian package, file pattern, script ("typed" is Latin from a typewriter), and how often it is drawn.
FAMILIES = (
    ("fonts-texgyre", "texgyretermes-*", "latin", 7),
    ("fonts-texgyre", "texgyreschola-*", "latin", 6),
    ("fonts-texgyre", "texgyrepagella-*", "latin", 2),
    ("fonts-texgyre", "texgyrebonum-*", "latin", 2),
    ("fonts-texgyre", "texgyreheros*", "latin", 4),
    ("fonts-texgyre", "texgyreadventor-*", "latin", 1),
    ("fonts-texgyre", "texgyrecursor-*", "typed", 2),
    ("fonts-liberation2", "LiberationSerif-*", "latin", 4),
    ("fonts-liberation2", "LiberationSans-*", "latin", 3),
    ("fonts-liberation2", "LiberationMono-*", "latin", 1),
    ("fonts-liberation2", "LiberationS*", "cyrillic", 3),
    ("fonts-dejavu-core", "DejaVuS*", "latin", 2),
    ("fonts-ebgaramond", "EBGaramond*-[RI]*", "latin", 5),
    ("fonts-oldstandard", "OldStandard-*", "latin", 9),
    ("fonts-oldstandard", "OldStandard-*", "cyrillic", 1),
    ("fonts-oldstandard", "OldStandard-*", "greek", 1),
    ("fonts-cmu", "cmunrm.*", "latin", 5),
    ("fonts-cmu", "cmun[bt][xi].*", "latin", 2),
    ("fonts-cmu", "cmun[tv]t.*", "typed", 2),
    ("fonts-linuxlibertine", "LinLibertine_R*", "latin", 2),
    ("fonts-junicode", "JunicodeTwoBeta-*", "latin", 4),
    ("fonts-cardo", "Cardo*", "latin", 2),
    ("fonts-paratype", "PT[FSN]5*", "cyrillic", 1),
    ("fonts-gfs-didot", "GFSDidot*", "greek", 1),
    ("fonts-goudybookletter", "GoudyBookletter*", "latin", 1),
    ("fonts-sil-charis", "CharisSIL-*", "latin", 1),
    ("fonts-crosextra-carlito", "Carlito-*", "latin", 2),
    ("fonts-crosextra-caladea", "Caladea-*", "latin", 1),
    ("fonts-open-sans", "OpenSans-*", "latin", 2),
    ("fonts-ocr-b", "OCRB.*", "latin", 0.5),
    ("fonts-courier-prime", "Courier Prime.*", "typed", 3),
    ("fonts-gnutypewriter", "GNUTypewriter.*", "typed", 3),
    ("fonts-blankenburg", "Blankenburg*", "latin", 2),
    ("fonts-gamaliel", "Gamaliel.*", "latin", 1.5),
    ("fonts-gotico-antiqua", "*Gotico*G.otf", "latin", 2),
    ("fonts-gotico-antiqua", "*ProtoRoman*", "latin", 1),
    ("fonts-dkg-handwriting", "dkg*", "latin", 1),
    ("fonts-breip", "Breip.*", "latin", 0.5),
    ("fonts-dancingscript", "DancingScript-*", "latin", 1),
    ("fonts-kristi", "Kristi.*", "latin", 0.5),
    ("fonts-hosny-amiri", "Amiri-*", "arabic", 2),
    ("culmus", "*CLM-[BMR]*", "hebrew", 2),
    ("fonts-sil-ezra", "SILEOT*", "hebrew", 1),
    ("fonts-lohit-deva", "Lohit-Devanagari.*", "devanagari", 1.5),
    ("fonts-ipaexfont-mincho", "ipaexm.*", "cjk", 2),
    ("fonts-ipaexfont-gothic", "ipaexg.*", "cjk", 1),
)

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


@dataclass(frozen=True)
class Typeface:
    files: tuple[Path, ...] = ()  # the family's styles; with none, the font that comes with Pillow
    script: str = "latin"
    frequency: float = 1

    def font(self, x_height: float, rng: np.random.Generator) -> ImageFont.FreeTypeFont:
        """One of the styles, upright and regular more often than not, at an x-height in pixels."""
        if self.files:
            marked = [any(word in f.name.lower() for word in ("bold", "italic", "obliq")) for f in self.files]
            odds = np.where(marked, 1.0, 7.0)
            font = ImageFont.truetype(self.files[rng.choice(len(odds), p=odds / odds.sum())], 100)
        else:
            font = ImageFont.load_default(100)  # type: ignore[assignment]
        share = -font.getbbox("x", anchor="ls")[1] if self.script in ("latin", "typed") else 48
        return font.font_variant(size=100 * x_height / share)

    def word(self, rng: np.random.Generator) -> str:
        """A made-up word with the script's usual shapes, or now and then a number."""
        kind = rng.random()
        if kind < 0.06:
            return number(rng)
        starts, ends = (part.split() for part in _SYLLABLES.get(self.script, _SYLLABLES["latin"]))
        count = rng.choice((1, 1, 2, 2, 2, 3, 3, 4))
        word = "".join(
            starts[rng.integers(len(starts))] + ends[rng.integers(len(ends))] for _ in range(count)
        )
        word = word.replace("-", "")
        word = word.upper() if kind < 0.09 else word.capitalize() if kind < 0.22 else word
        return word + (rng.choice(list(",,,,....;:-'!?)")) if rng.random() < 0.17 else "")


def number(rng: np.random.Generator) -> str:
    value = 10 ** rng.uniform(0, 5)
    return f"{value:,.2f}" if rng.random() < 0.5 else str(int(value))


def installed_typefaces() -> list[Typeface]:
    """Every family of FAMILIES; a missing one is an error, because it would change the pages."""
    folders = Path("/usr/share/fonts"), Path("/usr/share/texmf/fonts")
    files = sorted(
        file for folder in folders for file in folder.rglob("*") if file.suffix in {".ttf", ".otf"}
    )
    typefaces = []
    for package, pattern, script, frequency in FAMILIES:
        found = tuple(file for file in files if fnmatch.fnmatchcase(file.name, pattern))
        if not found:
            raise TkError(f"{pattern}: no such font; install Debian's {package}")
        typefaces.append(Typeface(found, script, frequency))
    return typefaces
