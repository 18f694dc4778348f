"""Small real documents, written byte by byte."""

import io
import zipfile

_FONTS = {"body": "Helvetica", "code": "Courier"}
_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def line(text, y, *, size=10, font="body", x=72):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET"


def pdf(pages, bookmarks=(), trailer=""):
    """Each page is a list of `line`s, and each bookmark a title and a page's index."""
    first_page, first_mark = 4, 4 + 2 * len(pages)
    fonts = " ".join(f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{font} >>" for name, font in _FONTS.items())
    kids = " ".join(f"{first_page + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 3 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842] >>",
        f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
    ]
    for stream in map("\n".join, pages):
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources << /Font << {fonts} >> >>")
        objects[-1] += f" /Contents {len(objects) + 1} 0 R >>"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    for at, (title, page) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + at} 0 R" if at < len(bookmarks) else ""
        objects.append(f"<< /Title ({title}) /Dest [{first_page + 2 * page} 0 R /Fit] {following} >>")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    ending = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + ending).encode("latin-1")


def locked_pdf():
    keys = f"/O <{'ab' * 32}> /U <{'cd' * 32}>"
    trailer = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {keys} >> /ID [<00> <00>]"
    return pdf([[line("Secret", 600)]], trailer=trailer)


def docx(*paragraphs):
    """One that starts with "# " is a heading."""
    heading = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    body = "".join(
        f"<w:p>{heading * text.startswith('# ')}<w:r><w:t>{text.removeprefix('# ')}</w:t></w:r></w:p>"
        for text in paragraphs
    )
    style = '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>'
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    parts = {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>',
        "_rels/.rels": _relation("officeDocument", "word/document.xml"),
        "word/_rels/document.xml.rels": _relation("styles", "styles.xml"),
        "word/styles.xml": f"<w:styles {_WORD}>{style}</w:styles>",
        "word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return packed.getvalue()


def _relation(kind, target):
    return (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{_OFFICE}/{kind}" Target="{target}"/></Relationships>'
    )
