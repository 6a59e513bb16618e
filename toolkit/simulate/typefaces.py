"""The typefaces of rendered pages, all from Debian's packages."""

import fnmatch
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ImageFont

from toolkit.errors import TkError
from toolkit.simulate.words import WORD_LISTS, listed_word, made_up_word, number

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
# What offices, tills and screens use. Cantarell, Lato, Noto and Vollkorn stay out, to test on.
OFFICE_FAMILIES = (
    ("fonts-liberation2", "LiberationSerif-*", "latin", 12),
    ("fonts-liberation2", "LiberationSerif-*", "cyrillic", 10),
    ("fonts-liberation2", "LiberationSans-*", "latin", 12),
    ("fonts-liberation2", "LiberationSans-*", "cyrillic", 7),
    ("fonts-liberation2", "LiberationMono-*", "latin", 1.5),
    ("fonts-crosextra-carlito", "Carlito-*", "latin", 3),
    ("fonts-crosextra-carlito", "Carlito-*", "cyrillic", 2),
    ("fonts-texgyre", "texgyreheros*", "latin", 4),
    ("fonts-texgyre", "texgyretermes-*", "latin", 3),
    ("fonts-freefont-ttf", "FreeMono*", "latin", 2),
    ("fonts-dejavu-core", "DejaVuSans[.-]*", "latin", 1.5),
    ("fonts-dejavu-core", "DejaVuSans[.-]*", "cyrillic", 0.5),
    ("fonts-dejavu-core", "DejaVuSansMono*", "latin", 1.5),
    ("fonts-wine", "tahoma*", "latin", 2),
    ("fonts-wine", "tahoma*", "cyrillic", 0.5),
    ("fonts-open-sans", "OpenSans-[LRSI]*", "latin", 4),
    ("fonts-roboto-unhinted", "Roboto*-[LRMB][ieo]*", "latin", 4),
    ("fonts-inter", "Inter-[LRSI]*", "latin", 1.5),
    ("fonts-adf-gillius", "GilliusADF-*", "latin", 2),
    ("fonts-adf-universalis", "UniversalisADFStd-*", "latin", 2),
    ("fonts-cabin", "Cabin-*", "latin", 1),
    ("fonts-league-spartan", "LeagueSpartan-[LRB][ieo]*", "latin", 0.5),
    ("fonts-comic-neue", "ComicNeue-*", "latin", 0.5),
    ("fonts-sil-gentium", "Gentium-*", "latin", 1),
    ("fonts-inconsolata", "Inconsolata.*", "latin", 1),
    ("fonts-3270", "3270*", "latin", 1),
    ("fonts-ocr-a", "OCRA.*", "latin", 0.3),
)


@dataclass(frozen=True)
class Typeface:
    files: tuple[Path, ...] = ()  # the family's styles; with none, the font that comes with Pillow
    script: str = "latin"
    frequency: float = 1
    office: bool = False
    word_list: tuple[str, str] | None = None  # with none, words are made up

    @property
    def _alphabet(self) -> str:
        return "latin" if self.script == "typed" else self.script

    def in_some_language(self, rng: np.random.Generator) -> "Typeface":
        lists = WORD_LISTS.get(self._alphabet) if self.files else None
        return replace(self, word_list=lists[rng.integers(len(lists))]) if lists else self

    def font(self, x_height: float, rng: np.random.Generator, plain_odds: float) -> ImageFont.FreeTypeFont:
        """One of the styles at an x-height in pixels. `plain_odds` favours the upright, regular ones."""
        if self.files:
            marked = [
                re.search("bold|black|medium|italic|obliq|bd[.]|it[.]|-i[.]", f.name.lower())
                for f in self.files
            ]
            odds = np.array([1 if mark else plain_odds for mark in marked], float)
            font = ImageFont.truetype(self.files[rng.choice(len(odds), p=odds / odds.sum())], 100)
        else:
            font = ImageFont.load_default(100)  # type: ignore[assignment]
        share = -font.getbbox("x", anchor="ls")[1] if self._alphabet == "latin" else 48
        return font.font_variant(size=100 * x_height / share)

    def word(self, rng: np.random.Generator) -> str:
        """A word as it stands in running text, or now and then a number."""
        kind = rng.random()
        if kind < 0.06:
            return number(rng)
        word = listed_word(self.word_list, rng) if self.word_list else made_up_word(self._alphabet, rng)
        word = word.upper() if kind < 0.09 else word.capitalize() if kind < 0.22 else word
        return word + (rng.choice(list(",,,,....;:-'!?)")) if rng.random() < 0.17 else "")


def pick_typeface(typefaces: Sequence[Typeface], office_share: float, rng: np.random.Generator) -> Typeface:
    odds = np.array([t.frequency * (office_share if t.office else 1 - office_share) for t in typefaces])
    return typefaces[rng.choice(len(odds), p=odds / odds.sum())].in_some_language(rng)


def installed_typefaces() -> list[Typeface]:
    """Every family; a missing one is an error, because it would change the pages."""
    folders = Path("/usr/share/fonts"), Path("/usr/share/texmf/fonts"), Path("/usr/share/wine/fonts")
    files = sorted(
        file for folder in folders for file in folder.rglob("*") if file.suffix in {".ttf", ".otf"}
    )
    typefaces = []
    for families, office in (FAMILIES, False), (OFFICE_FAMILIES, True):
        for package, pattern, script, frequency in families:
            found = tuple(file for file in files if fnmatch.fnmatchcase(file.name, pattern))
            if not found:
                raise TkError(f"{pattern}: no such font; install Debian's {package}")
            typefaces.append(Typeface(found, script, frequency, office))
    return typefaces


def debian_packages() -> list[str]:
    """All that rendering the training pages needs."""
    needs = [*FAMILIES, *OFFICE_FAMILIES, *itertools.chain(*WORD_LISTS.values())]
    return sorted({str(need[0]) for need in needs})
