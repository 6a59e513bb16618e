"""XMP. Properties are named with their namespaces' usual prefixes, whichever the file uses."""

import re
from collections.abc import Callable, Iterator, Mapping
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "cc": "http://creativecommons.org/ns#",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpMM": "http://ns.adobe.com/xap/1.0/mm/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "pdf": "http://ns.adobe.com/pdf/1.3/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_PREFIXES = {uri: prefix for prefix, uri in _NAMESPACES.items()}
_RDF = _NAMESPACES["rdf"]
_CATALOGUE = re.compile(
    r"(dc|dcterms|cc|plus|xmpRights|Iptc4xmpCore|Iptc4xmpExt):.*"
    r"|xmp:(CreateDate|ModifyDate|Rating|Label|Identifier|Nickname)"
    r"|photoshop:(DateCreated|Headline|Credit|Source|AuthorsPosition|CaptionWriter|Instructions"
    r"|TransmissionReference|Category|SupplementalCategories)"
    r"|exif:(DateTimeOriginal|DateTimeDigitized|UserComment)"
    r"|tiff:(Artist|Copyright|ImageDescription|Make|Model)|pdf:Keywords|lr:hierarchicalSubject"
)
# Location, serial numbers and edit history.
_PRIVATE = re.compile(
    r"exif:GPS.*|photoshop:(City|State|Country)|Iptc4xmp\w+:(Location.*|CountryCode)|dcterms:spatial"
    r"|(aux|exifEX):.*(SerialNumber|OwnerName)"
    r"|xmpMM:(History|DerivedFrom|Ingredients|Manifest|Versions)|photoshop:(History|DocumentAncestors)"
)
# Thumbnails, what may hold them, and the further pictures that phones describe or embed.
_PICTURES = re.compile(
    r"xmp:(Thumbnails|PageInfo)|xmpMM:Pantry|.*(/g/img/|ns\.google\.com/photos/|gain-?map|/xmp/note/).*", re.I
)
# What is true only of the source: its pixels' layout, its format, and the standards that it meets.
_OUTDATED = re.compile(
    r"tiff:(?!Artist|Copyright|ImageDescription|Make|Model|Software|DateTime).*|exif:Pixel[XY]Dimension"
    r"|dc:format|photoshop:(ColorMode|ICCProfile)|pdf:(?!Keywords).*|.*(aiim\.org|npes\.org|camera-raw).*"
)
_ARRAYS = {
    "dc:title": "Alt",
    "dc:description": "Alt",
    "dc:rights": "Alt",
    "dc:creator": "Seq",
    "dc:subject": "Bag",
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EMPTY = f'<rdf:RDF xmlns:rdf="{_RDF}"/>'
_PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">{}</x:xmpmeta>\n<?xpacket end="w"?>'
)


def is_picture(name: str) -> bool:
    return bool(_PICTURES.fullmatch(name))


def is_private(name: str) -> bool:
    return bool(_PRIVATE.fullmatch(name))


def is_lasting(name: str) -> bool:
    return not (is_picture(name) or _OUTDATED.fullmatch(name))


def is_catalogue(name: str) -> bool:
    return is_lasting(name) and not is_private(name) and bool(_CATALOGUE.fullmatch(name))


def selected(packet: bytes, wanted: Callable[[str], bool]) -> bytes:
    """With only the wanted properties; nothing if none is left, or if the packet cannot be parsed."""
    rdf = _parsed(packet)
    for description, name, node in list(_properties(rdf)):
        if not wanted(name):
            if isinstance(node, minidom.Attr):
                description.removeAttributeNode(node)
            else:
                description.removeChild(node)
    return _serialised(rdf)


def extended(packet: bytes, properties: Mapping[str, list[str]]) -> bytes:
    """With those of the properties that it lacks."""
    if not any(map(any, properties.values())):
        return packet
    rdf = _parsed(packet)
    present = {name for _, name, _ in _properties(rdf)}
    about = next((each.getAttributeNS(_RDF, "about") for each, _, _ in _properties(rdf)), "")
    description = _append(rdf, "rdf:Description")
    description.setAttribute("xmlns:rdf", _RDF)
    description.setAttributeNS(_RDF, "rdf:about", about)
    for name, values in properties.items():
        values = [_NOT_XML.sub("", value) for value in values if value]
        if name in present or not values:
            continue
        prefix, kind = name.partition(":")[0], _ARRAYS.get(name)
        description.setAttributeNS(XMLNS_NAMESPACE, f"xmlns:{prefix}", _NAMESPACES[prefix])
        if not kind:
            _append(description, name, values[0])
            continue
        array = _append(_append(description, name), f"rdf:{kind}")
        if kind == "Alt":
            _append(array, "rdf:li", values[0]).setAttribute("xml:lang", "x-default")
        else:
            for value in values:
                _append(array, "rdf:li", value)
    return _serialised(rdf)


def texts(packet: bytes) -> dict[str, list[str]]:
    """The text of each property, or of each of its items."""
    found = {}
    for _, name, node in _properties(_parsed(packet)):
        items = (
            [node] if isinstance(node, minidom.Attr) else node.getElementsByTagNameNS(_RDF, "li") or [node]
        )
        found[name] = ["".join(part.nodeValue or "" for part in item.childNodes).strip() for item in items]
    return found


def _parsed(packet: bytes) -> minidom.Element:
    """The packet's RDF element, which declares its own namespaces."""
    try:
        document = minidom.parseString(packet[: packet.rfind(b">") + 1].lstrip())
        rdf = document.getElementsByTagNameNS(_RDF, "RDF")[0]
    except (ExpatError, IndexError, ValueError, LookupError, RecursionError):
        return _parsed(_EMPTY.encode())
    for name, value in document.documentElement.attributes.items() if document.documentElement else []:
        if name.startswith("xmlns:") and not rdf.hasAttribute(name):
            rdf.setAttribute(name, value)
    return rdf


def _serialised(rdf: minidom.Element) -> bytes:
    return _PACKET.format(rdf.toxml()).encode() if any(_properties(rdf)) else b""


def _properties(
    rdf: minidom.Element,
) -> Iterator[tuple[minidom.Element, str, minidom.Attr | minidom.Element]]:
    """Each (description, name, node). A simple property may be an attribute."""
    for description in rdf.childNodes:
        if not isinstance(description, minidom.Element):
            continue
        for node in (*description.attributes.values(), *description.childNodes):
            if isinstance(node, minidom.Attr | minidom.Element):
                space = node.namespaceURI
                if space and space not in (_RDF, XMLNS_NAMESPACE):
                    yield description, f"{_PREFIXES.get(space, space)}:{node.localName}", node


def _append(parent: minidom.Element, name: str, text: str = "") -> minidom.Element:
    document = parent.ownerDocument
    assert document is not None
    child = parent.appendChild(document.createElementNS(_NAMESPACES[name.partition(":")[0]], name))
    if text:
        child.appendChild(document.createTextNode(text))
    return child
