"""Reading and writing pages. Each format's library is imported when a file first needs it."""

from toolkit.pages.finding import find_images
from toolkit.pages.page import Page
from toolkit.pages.reading import read_pages

__all__ = ["Page", "find_images", "read_pages"]
