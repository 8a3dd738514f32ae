"""A bar chart as SVG."""

from collections.abc import Mapping
from html import escape

_WIDTH, _LEFT, _LONGEST_BAR = 720, 170, 470
_TOP, _BAR, _GAP = 76, 20, 18
_COLOURS = ("#1f6feb", "#9aa4b1", "#57606a")


def bars(title: str, groups: Mapping[str, Mapping[str, float]]) -> str:
    """One group of horizontal bars for each key, with a bar for each of the same three series."""
    unit = _LONGEST_BAR / max(value for group in groups.values() for value in group.values())
    parts = [f'<text x="20" y="30" font-size="16" font-weight="bold">{escape(title)}</text>']
    for index, (series, colour) in enumerate(zip(next(iter(groups.values())), _COLOURS, strict=True)):
        x = _LEFT + 110 * index
        parts.append(f'<rect x="{x}" y="47" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 18}" y="58">{escape(series)}</text>')
    y = _TOP
    for label, group in groups.items():
        parts.append(f'<text x="{_LEFT - 12}" y="{y + _BAR + 14}" text-anchor="end">{escape(label)}</text>')
        for value, colour in zip(group.values(), _COLOURS, strict=True):
            length = round(value * unit)
            parts.append(f'<rect x="{_LEFT}" y="{y}" width="{length}" height="{_BAR - 2}" fill="{colour}"/>')
            parts.append(f'<text x="{_LEFT + length + 6}" y="{y + 14}">{value:,.0f}</text>')
            y += _BAR
        y += _GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" viewBox="0 0 {_WIDTH} {y}" '
        'font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="13" fill="#1f2328">'
    )
    # Its own background keeps it readable on a dark page.
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([head, f"<title>{escape(title)}</title>", background, *parts, "</svg>\n"])
