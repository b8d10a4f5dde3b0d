"""Fill in the HTML templates. Users' text is escaped, and no page needs a script or the network."""

import html
from pathlib import PurePath
from typing import Any

from . import charts
from .scores import CLASS_HEADER
from .terminal import printable

FIGURES = 10  # lines in each table of figures
LINES = 30  # of failures, notes, or names in a role


def fill_template(template: str, source: str, **values: Any) -> str:
    """Render one of the pages. `source` names the table in its title."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "count": "{:,}".format, "share": _share, "figure": _figure}
    environment.globals |= {
        "charts": charts,
        "FIGURES": FIGURES,
        "LINES": LINES,
        "CLASS_HEADER": CLASS_HEADER,
    }
    return environment.get_template(template).render(source=PurePath(source).name, **values)


def _text(value: object, most: int = 80) -> str:
    """Make users' text printable. It is cut in the middle, as long names often differ at one end."""
    text = printable(value)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def _share(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    rounded = round(value, 3) + 0.0
    return f"{rounded:+.1%}" if signed and rounded else f"{rounded:.1%}"


def _figure(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def for_notebook(headline: str, page: str) -> str:
    """Embed a page in a notebook. A frame keeps its styles in, and the headline shows where frames do not."""
    source = page.replace("&", "&amp;").replace('"', "&quot;")
    frame = f'<iframe sandbox srcdoc="{source}" style="width:100%;height:42rem;border:0"></iframe>'
    return f"<p><b>{html.escape(headline)}</b></p>{frame}"
