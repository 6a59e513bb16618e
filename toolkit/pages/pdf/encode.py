"""A page's pixels as a PDF image. Encoding touches no PDF, so it may run on any thread."""

import io
from collections.abc import Iterable
from typing import Any

import pikepdf
from pikepdf import Name

from toolkit.pages import quality
from toolkit.pages.codecs import libtiff
from toolkit.pages.codecs.deflate import deflated_rows
from toolkit.pages.jpeg import codec as jpeg
from toolkit.pages.jpeg import segments
from toolkit.pages.jpeg2000 import codec as jpeg2000
from toolkit.pages.output import Output
from toolkit.pages.page import Page
from toolkit.pages.pdf.decode import parameters_of

Encoded = tuple[Iterable[bytes], dict[str, Any]]  # the data, and the entries for the image's dictionary


def encode(page: Page, output: Output) -> Encoded:
    """Lossy pages stay JPEG 2000 or become JPEG."""
    if page.bits == 1 or not quality.is_lossy(page.lossy, output.settings):
        return encode_lossless(page)
    if page.lossy and page.lossy.format == "jpeg2000":
        stream = output.coded(page, "jpeg2000") or jpeg2000.encode(page, output.settings)
        return [jpeg2000.contained(stream, page)], _entries(page, Name.JPXDecode)
    if not jpeg.holds(page):
        return encode_lossless(page)
    inversion = {"/Decode": [1, 0] * 4} if page.cmyk else {}
    data = output.coded(page, "jpeg") or jpeg.encode(page, output.settings)
    return [data], _entries(page, Name.DCTDecode) | inversion


def encode_lossless(page: Page) -> Encoded:
    rows, columns = page.shape
    if page.bits == 1:
        fax = {"/K": -1, "/Columns": columns, "/Rows": rows}
        return [libtiff.encode_group4(page.pixels)], _entries(page, Name.CCITTFaxDecode) | {
            "/DecodeParms": fax
        }
    png = {"/Predictor": 12, "/Columns": columns, "/Colors": page.channels, "/BitsPerComponent": page.bits}
    return deflated_rows(page.pixels), _entries(page, Name.FlateDecode) | {"/DecodeParms": png}


def without_camera_tags(image: object) -> Encoded | None:
    """A JPEG image's own data, if it came with tags that may hold a location or a thumbnail."""
    if not isinstance(image, pikepdf.Stream) or image.get("/Filter") not in (
        Name.DCTDecode,
        [Name.DCTDecode],
    ):
        return None
    data = image.read_raw_bytes()
    if not dict(segments.read_head(io.BytesIO(data))).keys() & {segments.APP1, segments.APP13}:
        return None
    entries: dict[str, Any] = {"/Filter": Name.DCTDecode, "/DecodeParms": parameters_of(image)}
    if "/Decode" in image:
        entries["/Decode"] = [float(bound) for bound in image.Decode.as_list()]
    return [bytes(jpeg.Jpeg.parse(data))], entries


def describe(image: pikepdf.Object, entries: dict[str, Any]) -> None:
    """Make an image's dictionary that of its new data."""
    for key in {"/Filter", "/DecodeParms", "/Decode", "/DL"} & set(image.keys()):
        del image[key]
    for key, value in entries.items():
        image[key] = value


def _entries(page: Page, codec: Name) -> dict[str, Any]:
    return {
        "/Width": page.shape[1],
        "/Height": page.shape[0],
        "/BitsPerComponent": page.bits,
        "/Filter": codec,
    }
