"""The code blocks of the README and the docs."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Block(NamedTuple):
    place: str
    language: str
    code: str


BLOCKS = [
    Block(f"{page.name}:{token.map[0] + 1}", token.info, token.content)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8"))
    if token.type in ("fence", "code_block")
]
