"""The parts of a self-contained HTML page. They are built as a tree, so whatever is given as text stays text."""

from __future__ import annotations

import base64
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

import PIL.Image

from d4l_ros.values import Array

Content = Element | str
Summary = Mapping[str, Any]  # the content of summary.json, or one robot's part of it

JPEG_QUALITY = 70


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
    """Its policy lets it load nothing, and run no script but ours."""
    style, script = (files('d4l_ros.report').joinpath(name).read_text('utf-8') for name in ('page.css', 'scrubber.js'))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        'head',
        tag('meta', charset='utf-8'),
        tag('meta', **{'http-equiv': 'Content-Security-Policy', 'content': policy}),
        Element('meta', name='viewport', content='width=device-width, initial-scale=1'),
        tag('title', title),
        tag('style', style),
    )
    page = tag('html', head, tag('body', tag('main', tag('h1', title), *body), tag('script', script)), lang='en')
    return f'<!DOCTYPE html>\n{tostring(page, encoding="unicode", method="html")}\n'


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]], *, numeric: bool = True) -> Element:
    head = tag('tr', *(tag('th', heading) for heading in headings))
    body = (tag('tr', *(tag('td', cell) for cell in row)) for row in rows)
    return tag('div', tag('table', head, *body, css='' if numeric else 'words'), css='scroll', tabindex='0')


def key(colour: str, text: str) -> Element:
    """A coloured square and what it stands for."""
    return tag('span', tag('span', css='swatch', style=f'background: {colour}'), text, css='key')


def figure(drawing: Element, title: str, *caption: Content) -> Element:
    return tag('figure', drawing, tag('figcaption', tag('b', title), ' ', *caption))


def number(value: float | None, form: str = ',.0f') -> str:
    return '–' if value is None else format(value, form)


def data_url(pixels: Array, kind: str) -> str:
    """(height, width, 3 or 4) uint8 RGB or RGBA, as a 'png' or a 'jpeg'."""
    encoded = io.BytesIO()
    PIL.Image.fromarray(pixels).save(encoded, kind, quality=JPEG_QUALITY, compress_level=3)
    return f'data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}'


def to_json(value: Any) -> str:
    """Safe inside a script element, which only a `<` could end."""
    return json.dumps(value, separators=(',', ':'), allow_nan=False).replace('<', r'\u003c')
