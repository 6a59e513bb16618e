"""Small pages and files for the tests of reading, writing and batches."""

import io
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
from PIL import Image, ImageCms, ImageDraw, ImageFont
from plain_tk import Recipe

from toolkit.batch.jobs import Job, Options
from toolkit.batch.one_file import run_job
from toolkit.pages import read_pages
from toolkit.pages.formats import WRITTEN

TK = [sys.executable, str(Path(__file__).with_name("plain_tk.py"))]
WORDS = "the quick brown fox jumps over a lazy dog and runs across seven narrow streams"


def text_page(shape=(96, 128), size=16):
    """Black lines of text on white, as uint8."""
    image = Image.new("L", shape[::-1], 255)
    draw, font, words = ImageDraw.Draw(image), ImageFont.load_default(size), np.random.default_rng(0)
    for top in range(size // 2, shape[0] - size, size * 3 // 2):
        draw.text((size, top), " ".join(words.choice(WORDS.split(), shape[1] // size)), 0, font)
    return np.array(image)


def coloured(grey, ink=(200, 20, 20), paper=(255, 250, 230)):
    return np.rint(np.add(ink, grey[..., None] / 255 * np.subtract(paper, ink))).astype(np.uint8)


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def save(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(text_page() if pixels is None else pixels).save(path, **options)
    return path


def only_page(path):
    (page,) = read_pages(path)
    return page


def enlarge(source, target, recipe=None, **options):
    """The outcome of the per-file function, at x2 unless told otherwise."""
    options = options if "dpi" in options else {"scale": 2.0, **options}
    return run_job(Job(source, target, WRITTEN[target.suffix]), Options(recipe or Recipe(), **options))


def enlarged(source, suffix=None, **options):
    """The path of a successful enlargement."""
    target = source.with_name(f"{source.stem}-out{suffix or source.suffix}")
    outcome = enlarge(source, target, **options)
    assert outcome.status == "done", outcome.error
    return target


def tk(*arguments, **options):
    return subprocess.run([*TK, *map(str, arguments)], capture_output=True, timeout=120, **options)


def pdf_image(pdf, pixels, *, jpeg=False, **entries):
    channels = np.atleast_3d(pixels).shape[2]
    bits = 1 if pixels.dtype == bool else 8 * pixels.itemsize
    if jpeg:
        file = io.BytesIO()
        Image.fromarray(pixels, "CMYK" if channels == 4 else None).save(file, "JPEG", quality=95)
        data = file.getvalue()
    else:
        stored = np.packbits(pixels, axis=1) if bits == 1 else pixels.astype(pixels.dtype.newbyteorder(">"))
        data = zlib.compress(stored.tobytes())
    usual = {
        "Subtype": pikepdf.Name.Image,
        "Width": pixels.shape[1],
        "Height": pixels.shape[0],
        "BitsPerComponent": bits,
        "ColorSpace": pikepdf.Name({1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}[channels]),
        "Filter": pikepdf.Name.DCTDecode if jpeg else pikepdf.Name.FlateDecode,
    }
    return pdf.make_stream(data, **{k: v for k, v in {**usual, **entries}.items() if v is not None})


def pdf_page(pdf, image, content="q 96 0 0 72 0 0 cm /Scan Do Q", **entries):
    """A page of 96x72 points, which the default `text_page` fills at 96 dpi."""
    page = pdf.add_blank_page(page_size=(96, 72))
    font = {"/Type": pikepdf.Name.Font, "/Subtype": pikepdf.Name.Type1, "/BaseFont": pikepdf.Name.Helvetica}
    page.Resources = pikepdf.Dictionary(
        XObject={"/Scan": image} if image is not None else {}, Font={"/F": font}
    )
    page.Contents = pdf.make_stream(content.encode())
    for key, value in entries.items():
        page.obj[f"/{key}"] = value
    return page


def scanned_pdf(path, pixels=None, **options):
    with pikepdf.new() as pdf:
        pdf_page(pdf, pdf_image(pdf, text_page() if pixels is None else pixels, **options))
        pdf.save(path)
    return path


def rendered(path, scale=4, reduction=3):
    """Each page as PDFium draws it, by default at the scans' own 96 dpi."""
    document = pypdfium2.PdfDocument(path)
    images = [page.render(scale=scale).to_pil().convert("RGB").reduce(reduction) for page in document]
    document.close()
    return [np.asarray(image).astype(int) for image in images]
