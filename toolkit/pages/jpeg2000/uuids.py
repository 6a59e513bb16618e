"""What the boxes of the kind `uuid` start with, for each thing that they hold."""

EXIF = b"JpgTiffExif->JP2"
XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
IPTC = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
RECORD = b"TkProvenance\0\0\0\1"
