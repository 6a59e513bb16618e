"""PDF. pikepdf reads and writes its structure, and PDFium draws its pages."""
