"""The parts of a self-contained HTML page. They are built as a tree, so whatever is given as text stays text."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

import cv2
from matplotlib.figure import Figure

from d4l_ros.values import Array

Content = Element | str

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2327; background: white; max-width: 76rem;
       margin: 0 auto; padding: 1rem 1.5rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin: .4rem 0 .2rem; }
h2 { font-size: 1.2rem; margin: 1.6rem 0 .6rem; border-bottom: 1px solid #d5d9dc; }
h3 { font-size: 1rem; margin: 1.2rem 0 .4rem; }
p { margin: .4rem 0; }
summary { cursor: pointer; font-size: 1.2rem; font-weight: bold; margin-top: 1.6rem; border-bottom: 1px solid #d5d9dc; }
.scroll { overflow: auto; max-height: 32rem; margin: .6rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .2rem 1.4rem .2rem 0; text-align: right; border-bottom: 1px solid #e8eaec; }
th { color: #55606a; font-weight: 600; }
th:first-child, td:first-child { text-align: left; white-space: nowrap; }
.words th, .words td { text-align: left; }
.row { display: grid; gap: 1rem; margin: .6rem 0; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); }
.row.small { grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); }
.row.wide { grid-template-columns: repeat(auto-fit, minmax(min(30rem, 100%), 1fr)); }
figure { margin: 0; }
img { width: 100%; display: block; }
figcaption { font-size: .85rem; color: #55606a; }
figcaption b { color: #1d2327; }
.swatch { display: inline-block; width: .75em; height: .75em; border-radius: 2px; margin-right: .35em; }
.key { margin-right: 1em; }
.warnings { background: #fff6e0; border-left: 4px solid #e69f00; margin: .8rem 0; padding: .5rem 1rem .5rem 2rem; }
"""


def tag(name: str, *contents: Content, css: str = '', **attributes: str) -> Element:
    element = Element(name, {**attributes, 'class': css} if css else attributes)
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or '') + content
        else:
            element.text = (element.text or '') + content
    return element


def document(title: str, *body: Content) -> str:
    head = tag(
        'head',
        tag('meta', charset='utf-8'),
        tag('meta', **{'http-equiv': 'Content-Security-Policy', 'content': _POLICY}),
        Element('meta', name='viewport', content='width=device-width, initial-scale=1'),
        tag('title', title),
        tag('style', _STYLE),
    )
    page = tag('html', head, tag('body', tag('h1', title), *body), lang='en')
    return f'<!DOCTYPE html>\n{tostring(page, encoding="unicode", method="html")}\n'


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]], *, numeric: bool = True) -> Element:
    head = tag('tr', *(tag('th', heading) for heading in headings))
    body = (tag('tr', *(tag('td', cell) for cell in row)) for row in rows)
    return tag('div', tag('table', head, *body, css='' if numeric else 'words'), css='scroll')


def key(colour: str, text: str) -> Element:
    """A coloured square and what it stands for."""
    return tag('span', tag('span', css='swatch', style=f'background: {colour}'), text, css='key')


def chart(figure: Figure, title: str, *caption: Content) -> Element:
    png = io.BytesIO()
    figure.savefig(png, format='png', dpi=130)
    return _figure('png', png.getvalue(), title, caption)


def picture(pixels: Array, title: str, *caption: Content, lossless: bool = False) -> Element:
    """`pixels` are (height, width, 3) uint8 RGB."""
    kind = 'png' if lossless else 'jpeg'
    return _figure(kind, cv2.imencode(f'.{kind}', pixels[..., ::-1])[1].tobytes(), title, caption)


def _figure(kind: str, encoded: bytes, title: str, caption: Sequence[Content]) -> Element:
    image = tag('img', src=f'data:image/{kind};base64,{base64.b64encode(encoded).decode()}', alt=title)
    return tag('figure', image, tag('figcaption', tag('b', title), ' ', *caption))
