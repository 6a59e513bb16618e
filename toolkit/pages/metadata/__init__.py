"""EXIF, XMP and IPTC, and which of their fields an output keeps."""
