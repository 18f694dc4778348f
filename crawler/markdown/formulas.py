"""Formulas as TeX: the author's own where the page still has it, and otherwise a translation of the MathML."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import TEXT, Attributes

# Only on a page that has a script to typeset it, or that has a display formula with a command in it.
TEX_IN_TEXT = re.compile(
    r"""( \$\$[^\0$]+\$\$ | \\\([^\0]{1,2000}?\\\) | \\\[[^\0]{1,2000}?\\\]
        | \\begin\{(?:equation|align|gather|multline|eqnarray)[^\0]{1,4000}?
          \\end\{(?:equa|align|gather|mult|eqn)\w*\*?\}
        | (?<![\w$])\$(?=\S)[^\0$]{1,200}(?<=\S)\$(?![\w$]) )""",
    re.X,
)
_MATH_NAME = re.compile(r"math|tex(?![a-z])|(?:formula|equation)(?![a-z])").search
_DISPLAY_FORMULA = re.compile(r"\$\$[^$<]{0,500}\\[a-z]{2}[^$]{0,2000}\$\$")
_DELIMITED = re.compile(r"\$\$(.+)\$\$|\\\[(.+)\\\]|(\\begin\{.+\})|\\\((.+)\\\)|\$([^$]+)\$", re.S)
# To a reader that knows no TeX these would be a tag or a link. TeX ignores the space that disarms them.
_LIVE_MARKUP = re.compile(r"<(?=[A-Za-z/!?](?:[^<]{0,500}>|\w*[\s/][^<]{0,500}=))|\](?=\(\s*<?\w*[:/])")
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}
_ACCENTS = {"¯": "bar", "ˉ": "bar", "‾": "bar", "―": "overline", "^": "hat", "~": "tilde", "→": "vec", "˙": "dot"}
_SYMBOLS = {"∑": "sum", "∏": "prod", "∫": "int", "∞": "infty", "≤": "le", "≥": "ge", "≠": "ne", "×": "times"}
_CHARACTERS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in _SYMBOLS.items()}
    | {character: f"\\{character}" for character in "{}$%#&_"}
    | dict.fromkeys("\u2061\u2062\u2063", "")
    | {"−": "-", "\\": "\\backslash "}
)
_FUNCTIONS = frozenset(("log", "ln", "exp", "sin", "cos", "tan", "lim", "min", "max", "det"))
_DEEPEST = 50  # levels of MathML that are translated


class Formula(NamedTuple):
    tex: str
    is_display: bool


def has_tex(html: str) -> bool:
    lowered = html.lower()
    return any(sign in lowered for sign in ("mathjax", "katex", 'class="math')) or bool(_DISPLAY_FORMULA.search(html))


def is_named_as_math(name: str) -> bool:
    return bool(_MATH_NAME(name.lower()))


def formula_in(node: LexborNode, tag: str, attributes: Attributes) -> Formula | None:
    """The formula that an element stands for. A rendered one is there twice, as glyphs and as its source."""
    if tag == "script":
        kind = attributes.get("type") or ""
        return Formula(node.text().strip(), "display" in kind) if kind.startswith("math/tex") else None
    if tag == "img":
        alt = (attributes.get("alt") or "").strip()
        return unwrapped(alt) if alt and (len(alt.split()) == 1 or re.search(r"[\\^_=]", alt)) else None
    if tag == "math":
        return _from_mathml(node)
    if node.css_first("p, pre, table, li") is not None:
        return None
    if _source_follows(node):
        return Formula("", False)
    if tag != "div" and len(inside := node.css("math")) == 1:
        return _from_mathml(inside[0])
    text = node.text().strip()
    return unwrapped(text) if _DELIMITED.fullmatch(text) and text.count(text[:2]) <= 1 + (text[0] == "$") else None


def _source_follows(node: LexborNode) -> bool:
    """Whether it is a preview or the glyphs of the TeX in a <script> just after it."""
    after = node.next
    if after is not None and after.is_element_node and is_named_as_math(after.attrs.get("class") or ""):
        after = after.next
    return after is not None and after.tag == "script" and (after.attrs.get("type") or "").startswith("math/tex")


def unwrapped(text: str) -> Formula:
    match = _DELIMITED.fullmatch(text)
    return (
        Formula(match[match.lastindex].strip(), match.lastindex <= 3)
        if match and match.lastindex
        else Formula(text, False)
    )


def inline_formula(formula: Formula) -> str:
    sign = "$$" if formula.is_display else "$"
    return f"{sign}{_disarmed(' '.join(formula.tex.split()))}{sign}"


def display_formula(formula: Formula) -> str:
    lines = [line.rstrip() for line in _disarmed(formula.tex).splitlines() if line.strip()]
    if any(line.lstrip().startswith(("<", "```", "~~~", "$$")) for line in lines):
        return inline_formula(formula)
    return "\n".join(["$$", *lines, "$$"])


def _disarmed(tex: str) -> str:
    return _LIVE_MARKUP.sub(r"\g<0> ", tex)


def _from_mathml(math: LexborNode) -> Formula:
    source = math.css_first('annotation[encoding*="tex" i]')
    tex = source.text() if source else math.attrs.get("alttext") or math.attrs.get("data-latex") or _translate(math, 0)
    return Formula(tex.strip(), math.attrs.get("display") == "block")


def _translate(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if tag.startswith("annotation"):
        return ""
    if tag in ("mi", "mn", "mo", "mtext", "ms") or depth > _DEEPEST:
        text = node.text().strip().translate(_CHARACTERS)
        return f"\\text{{{text}}}" if tag == "mtext" else f"\\{text} " if text in _FUNCTIONS else text
    parts = [_translate(child, depth + 1) for child in node.iter() if child.is_element_node and child.tag != TEXT]
    if tag == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if tag in _SCRIPTS and len(parts) == len(_SCRIPTS[tag]) + 1:
        return parts[0].rstrip() + "".join(
            f"{sign}{{{part}}}" for sign, part in zip(_SCRIPTS[tag], parts[1:], strict=True)
        )
    if tag == "mfrac" and len(parts) == 2:
        return f"\\frac{{{parts[0]}}}{{{parts[1]}}}"
    if tag == "mroot" and len(parts) == 2:
        return f"\\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "msqrt":
        return f"\\sqrt{{{''.join(parts)}}}"
    if tag == "mtable":
        return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts) if parts else node.text().strip().translate(_CHARACTERS)
