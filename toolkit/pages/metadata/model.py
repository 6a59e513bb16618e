"""A page's metadata, in the three forms that files hold."""

from dataclasses import dataclass, field

from toolkit.pages.codecs.ifd import Directory
from toolkit.pages.metadata import exif, iptc
from toolkit.pages.settings import Kept

# What XMP calls the catalogue fields that EXIF has by these tags, and IPTC by these datasets.
_FROM_EXIF = {
    exif.DOCUMENT_NAME: "dc:title",
    exif.DESCRIPTION: "dc:description",
    exif.ARTIST: "dc:creator",
    exif.COPYRIGHT: "dc:rights",
    exif.MAKE: "tiff:Make",
    exif.MODEL: "tiff:Model",
    exif.WINDOWS_TITLE: "dc:title",
    exif.WINDOWS_COMMENT: "dc:description",
    exif.WINDOWS_AUTHOR: "dc:creator",
    exif.WINDOWS_KEYWORDS: "dc:subject",
}
_FROM_IPTC = {
    5: "dc:title",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
    # These remain only where all metadata is kept.
    90: "photoshop:City",
    95: "photoshop:State",
    101: "photoshop:Country",
}


@dataclass(frozen=True)
class Metadata:
    exif: dict[int, Directory] = field(default_factory=dict)  # by the tag that points to each directory
    xmp: bytes = b""
    iptc: bytes = b""

    def kept(self, kept: Kept) -> "Metadata":
        """What an output may hold. That is never a thumbnail, nor a field about the source's pixels."""
        if kept == "none":
            return Metadata()
        from toolkit.pages.metadata import xmp

        everything = kept == "all"
        return Metadata(
            exif.selected(self.exif, everything),
            self.xmp and xmp.selected(self.xmp, xmp.is_lasting if everything else xmp.is_catalogue),
            iptc.selected(self.iptc, everything),
        )

    def xmp_with_iptc(self) -> bytes:
        """For formats with no place of their own for IPTC."""
        return self._extended(self._iptc_properties())

    def xmp_with_all(self) -> bytes:
        """For PDF, which has no place for EXIF either."""
        main, photo = self.exif.get(exif.MAIN, {}), self.exif.get(exif.PHOTO, {})
        properties = {
            name: [exif.text(main, tag)] for tag, name in reversed(_FROM_EXIF.items()) if tag in main
        }
        if "dc:subject" in properties:
            properties["dc:subject"] = properties["dc:subject"][0].split(";")
        taken = exif.iso_date(photo, exif.TAKEN) or exif.iso_date(main, exif.DATE)
        properties["photoshop:DateCreated"] = properties["exif:DateTimeOriginal"] = [taken]
        return self._extended(properties | self._iptc_properties())

    def _iptc_properties(self) -> dict[str, list[str]]:
        values = iptc.texts(self.iptc)
        properties = {name: values[dataset] for dataset, name in _FROM_IPTC.items() if dataset in values}
        if date := iptc.iso_date(values):
            properties["photoshop:DateCreated"] = [date]
        return properties

    def _extended(self, properties: dict[str, list[str]]) -> bytes:
        from toolkit.pages.metadata import xmp

        return xmp.extended(self.xmp, properties)
