"""Text in fields that name no encoding."""


def decoded(value: object) -> str:
    """The value as text, or "" if it is none. Such fields hold UTF-8 or Latin-1 in practice."""
    if not isinstance(value, str | bytes):
        return ""
    try:
        text = (value.encode("latin-1") if isinstance(value, str) else value).decode()
    except UnicodeError:
        text = value if isinstance(value, str) else value.decode("latin-1")
    return text.replace("\0", " ").strip()
