"""A report's page, taken apart."""

import html
import json
import re
from typing import NamedTuple


def _texts(markup, tag):
    found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", markup, re.S)
    return [html.unescape(re.sub("<[^>]*>", "", each)) for each in found]


class Block(NamedTuple):
    title: str
    text: str
    terms: list[str]  # that are explained below it
    rows: list[list[str]]  # of a table, with its header
    plot: dict | None

    @classmethod
    def of(cls, markup):
        terms, markup = _texts(markup, "dfn"), re.sub('<p class="note terms">.*?</p>', "", markup)
        plot = (found := re.search('application/json">(.*?)</script>', markup)) and json.loads(
            found[1]
        )
        rows = [_texts(row, "t[hd]") for row in re.findall("<tr>.*?</tr>", markup)]
        texts = [
            *_texts(markup, "(?:h1|figcaption)"),
            *(cell for row in rows[:100] for cell in row),
            *_texts(markup, "p"),
        ]
        if plot:
            texts += [plot["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis")]
            texts += [trace.get("name", "") for trace in plot["data"]]
        return cls(texts[0], "\n".join(texts), terms, rows, plot)


class Page:
    def __init__(self, markup):
        body = markup.partition("<body>")[2].partition("<script>")[0]
        top, _, rest = body.partition('<p class="note screen">')
        middle, _, end = rest.partition('<div id="methods">')
        methods = end.partition("<figure")[0]
        self.about = _texts(top, "p")[0]
        self.finding = [
            each
            for each in _texts(top.partition("</div>")[0], "p")[1:]
            if not each.startswith("Warning.")
        ]
        self.methods = _texts(re.sub('<p class="note terms">.*?</p>', "", methods), "p")
        self.blocks = list(
            map(Block.of, [top, *re.findall("<figure.*?</figure>", middle, re.S), methods])
        )
        self.texts = [block.text for block in self.blocks]
        self.titles = [block.title for block in self.blocks[1:-1]]

    def __getitem__(self, title):
        return self.blocks[1 + self.titles.index(title)]
