"""Which files are documents."""

import re

from crawler import limits
from crawler.model import HTML_TYPES
from crawler.read import OverLimit

PDF, OFFICE, MARKDOWN, PLAIN = "pdf", "office", "markdown", "plain"
TEXT_KINDS = MARKDOWN, PLAIN

_BY_TYPE = {
    PDF: r"application/(x-)?pdf",
    OFFICE: r"application/(msword|rtf|epub\+zip|vnd\.(ms-(word|excel|powerpoint)|openxmlformats-officedocument"
    r"|oasis\.opendocument\.(text|spreadsheet|presentation)).*)|text/rtf",
    MARKDOWN: r"text/(x-)?markdown",
}
_BY_ENDING = {
    "pdf": PDF,
    **dict.fromkeys(("doc", "docx", "docm", "rtf", "odt", "epub"), OFFICE),
    **dict.fromkeys(("ppt", "pptx", "pptm", "ppsx", "odp", "xls", "xlsx", "xlsm", "ods"), OFFICE),
    **dict.fromkeys(("md", "markdown"), MARKDOWN),
    **dict.fromkeys(("txt", "text"), PLAIN),
}
_KIND_OF_TYPE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _BY_TYPE.items())).fullmatch


def kind_of(media_type: str, name: str) -> str:
    """Empty for what is no document. Many servers do not know these types, so the file's name counts too."""
    if media_type in HTML_TYPES or media_type.startswith(("image/", "audio/", "video/")):
        return ""
    _, dot, ending = name.rpartition("/")[2].lower().rpartition(".")
    if ending == "csv":  # which Windows servers call an Excel file
        return ""
    if match := _KIND_OF_TYPE(media_type):
        return match.lastgroup or ""
    return _BY_ENDING.get(ending, "") if dot else PLAIN if media_type == "text/plain" else ""


def check_size(size: int, kind: str) -> None:
    if size > (most := limits.TEXT_FILE_BYTES if kind in TEXT_KINDS else limits.DOCUMENT_BYTES):
        raise OverLimit(f"it is larger than {most // limits.MB} MB")
