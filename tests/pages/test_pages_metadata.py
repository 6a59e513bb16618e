"""Catalogue data, written into the sources and read from the results by ExifTool."""

import json
import shutil
import subprocess

import pikepdf
import pytest
import tifffile
from page_samples import coloured, enlarge, enlarged, only_page, save, scanned_pdf, text_page
from PIL import Image

from toolkit.pages.document import open_document
from toolkit.pages.settings import WriteSettings

RGB = coloured(text_page())
SUFFIXES = [".jpg", ".tif", ".png", ".webp", ".jp2", ".pdf"]
CATALOGUE = {
    "EXIF:DateTimeOriginal": "1999:05:06 07:08:09",
    "EXIF:Artist": "A. Clerk",
    "EXIF:ImageDescription": "Grundbuch Zürich 第1 <&>",
    "XMP-dc:Title": "Ledger, page 4",
    "XMP-dc:Subject": "deeds",
    "XMP-xmpRights:UsageTerms": "For research",
    "IPTC:Credit": "Town archive",
    "IPTC:CopyrightNotice": "The town",
}
PRIVATE = {
    "EXIF:GPSMapDatum": "secret datum",
    "EXIF:SerialNumber": "secret body",
    "XMP-aux:SerialNumber": "secret camera",
    "XMP-iptcCore:Location": "secret street",
    "XMP-xmpMM:HistoryAction": "secret edit",
    "IPTC:City": "secret town",
}


def exiftool(*arguments):
    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not installed")
    return subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, check=True).stdout


def tagged(path, fields):
    thumbnail = save(path.with_name("thumbnail.jpg"), RGB[:8, :8], comment="a thumbnail")
    pictures = [f"-{tag}<={thumbnail}" for tag in ("IFD1:ThumbnailImage", "XMP-xmp:ThumbnailImage")]
    values = [f"-{tag}={value}" for tag, value in fields.items()]
    exiftool("-overwrite_original", *values, *pictures[path.suffix != ".jpg" :], path)
    return path


def read(*paths):
    return json.loads(exiftool("-json", "-G", "-a", "-validate", "-warning", "-all", *paths))


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    return tagged(save(tmp_path_factory.mktemp("photo") / "a.jpg", RGB, dpi=(100, 100)), CATALOGUE | PRIVATE)


def results(photo, kept):
    targets = [enlarged(photo, suffix, write=WriteSettings(metadata=kept)) for suffix in SUFFIXES]
    for suffix, target, fields in zip(SUFFIXES, targets, read(*targets), strict=True):
        assert not any("Thumbnail" in name for name in fields), suffix
        assert b"a thumbnail" not in target.read_bytes()
        assert only_page(target).dpi == (200, 200)
        yield suffix, target, fields


def test_the_catalogue_survives_in_every_format_and_nothing_private_does(photo):
    for suffix, target, fields in results(photo, "catalogue"):
        assert not [value for value in CATALOGUE.values() if value not in fields.values()], suffix
        assert b"secret" not in target.read_bytes(), suffix
        assert ("IPTC:Credit" in fields) == (suffix in (".jpg", ".tif"))
        # It asks for fields that describe a camera's own encoding.
        assert "Missing required" in fields.get("ExifTool:Warning", "Missing required"), suffix


def test_all_is_all_but_thumbnails(photo):
    for suffix, _, fields in results(photo, "all"):
        wanted = {tag: value for tag, value in PRIVATE.items() if suffix != ".pdf" or "EXIF" not in tag}
        assert not [value for value in (CATALOGUE | wanted).values() if value not in fields.values()], suffix


def test_none_is_none(photo):
    for suffix, _, fields in results(photo, "none"):
        assert not [value for value in (CATALOGUE | PRIVATE).values() if value in fields.values()], suffix


def test_it_is_read_from_every_format(tmp_path):
    expected = []
    for suffix in [*SUFFIXES[1:], ".avif"]:
        held = (
            ("XMP",)
            if suffix == ".pdf"
            else ("XMP", "EXIF", *["IPTC"] * (suffix in (".tif", ".png", ".jp2")))
        )
        fields = {tag: value for tag, value in CATALOGUE.items() if tag.startswith(held)}
        source = tagged(
            save(tmp_path / f"{suffix[1:]}{suffix}", RGB), fields | {"XMP-exif:GPSMapDatum": "secret"}
        )
        expected.append((enlarged(source, ".jpg"), fields))
    for (target, fields), found in zip(expected, read(*(target for target, _ in expected)), strict=True):
        assert not [value for value in fields.values() if value not in found.values()], target.name
        assert b"secret" not in target.read_bytes()


def test_each_page_of_a_big_tiff_has_its_own(tmp_path, photo):
    other = tagged(
        save(tmp_path / "b.png", RGB[..., 0] > 127), {"EXIF:DateTimeOriginal": "2001:01:01 01:01:01"}
    )
    with (
        open_document([photo, other], "tiff") as document,
        document.writer(tmp_path / "c.tif", "", [], 5e9) as add,
    ):
        for header in document.headers:
            add(header.load())
    with tifffile.TiffFile(tmp_path / "c.tif") as tiff:
        assert tiff.is_bigtiff
        assert [page.tags["ExifTag"].value["DateTimeOriginal"][:4] for page in tiff.pages] == ["1999", "2001"]


def test_a_copied_pdf_loses_only_what_is_private(tmp_path):
    source = scanned_pdf(tmp_path / "a.pdf")
    with pikepdf.open(source, allow_overwriting_input=True) as pdf:
        with pdf.open_metadata() as fields:
            fields["dc:title"], fields["pdfaid:part"], fields["photoshop:City"] = "Minutes", "2", "secret"
        pdf.pages[0].Thumb = pdf.make_stream(b"a thumbnail")
        pdf.save(compress_streams=False)
    for kept, expected in {
        "catalogue": ["Minutes", "2", None],
        "all": ["Minutes", "2", "secret"],
        "none": [None] * 3,
    }.items():
        target = enlarged(source, write=WriteSettings(metadata=kept))
        assert b"a thumbnail" not in target.read_bytes()
        assert (b"Minutes" in target.read_bytes()) == (kept != "none")
        with pikepdf.open(target) as pdf:
            assert [
                pdf.open_metadata().get(key) for key in ("dc:title", "pdfaid:part", "photoshop:City")
            ] == expected


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_path_and_no_orientation_is_carried_over(tmp_path, suffix):
    exif = Image.Exif()
    exif.update({269: "C:\\Users\\secret\\deed.tif", 274: 6})
    target = enlarged(save(tmp_path / "secret" / "a.jpg", RGB, exif=exif), suffix)
    assert b"deed.tif" in target.read_bytes()
    assert b"secret" not in target.read_bytes()
    assert only_page(
        enlarged(tmp_path / "secret" / "a.jpg", suffix, write=WriteSettings(metadata="all"))
    ).shape == (256, 192)


def test_a_description_of_the_old_shape_is_dropped(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    with tifffile.TiffFile(enlarged(tmp_path / "a.tif")) as tiff:
        assert not tiff.pages.first.description


def test_what_a_jpeg_cannot_hold_is_named(tmp_path):
    source = save(tmp_path / "a.tif", RGB, description="words " * 20000)
    assert "EXIF is left out" in enlarge(source, tmp_path / "b.jpg").notes[0]


@pytest.mark.parametrize("codec", [pikepdf.Name.DCTDecode, [pikepdf.Name.DCTDecode]], ids=["name", "array"])
def test_a_photo_that_passes_through_in_a_pdf_loses_its_location(tmp_path, photo, codec):
    source = scanned_pdf(tmp_path / "a.pdf", RGB, Decode=[1, 0] * 3)
    with pikepdf.open(source, allow_overwriting_input=True) as pdf:
        image = pdf.pages[0].Resources.XObject.Scan
        image.write(photo.read_bytes())
        image.Filter = codec
        pdf.save(compress_streams=False)
    target = enlarged(source, dpi=96)
    assert b"secret" in source.read_bytes()
    assert b"secret" not in target.read_bytes()
    assert (only_page(target).pixels == only_page(source).pixels).all()


def test_text_is_read_in_the_encoding_that_its_format_gives_and_otherwise_carried_as_it_is(tmp_path):
    name = "© Müller"
    png = tagged(save(tmp_path / "a.png", RGB), {"PNG:Copyright": name})
    assert read(enlarged(png, ".jpg"))[0]["EXIF:Copyright"] == name
    for number, declared in enumerate([{}, {"IPTC:CodedCharacterSet": "UTF8"}]):
        jpeg = tagged(save(tmp_path / f"{number}.jpg", RGB), declared | {"IPTC:Credit": name})
        assert read(enlarged(jpeg, ".png"))[0]["XMP:Credit"] == name
    exiftool("-overwrite_original", "-charset", "exif=latin", f"-EXIF:Artist={name}", jpeg)
    assert name.encode("latin-1") in enlarged(jpeg, ".tif").read_bytes()
