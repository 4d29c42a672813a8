"""The CPU seconds of each measured command, as an SVG bar chart."""

from collections.abc import Sequence
from html import escape
from typing import Any

_LABELS, _BARS, _ROW = 170, 440, 20


def chart(figures: Sequence[Sequence[Any]]) -> str:
    """Each group of like work has a scale of its own, so compare bars only within one."""
    groups: dict[str, list[tuple[str, float]]] = {}
    for provider, topics, command, checkpoints, cpu_seconds, *_ in figures:
        if topics:
            title = f"{command}, {topics:,} topics, checkpoints {checkpoints}"
            groups.setdefault(title, []).append((provider, cpu_seconds))
    parts, y = ['<text x="10" y="22" font-size="15" font-weight="bold">CPU seconds; shorter is better</text>'], 30
    for title, bars in groups.items():
        y += _ROW + 4
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        longest = max(seconds for _, seconds in bars)
        for provider, seconds in dict(bars).items():
            y += _ROW
            width, colour = _BARS * seconds / longest, "#9aa3ad" if provider in ("stock", "floor") else "#1f6fb2"
            parts += [
                f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{escape(provider)}</text>',
                f'<rect x="{_LABELS}" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{_LABELS + width + 6:.1f}" y="{y}">{seconds:.1f}</text>',
            ]
    size = f'width="{_LABELS + _BARS + 60}" height="{y + 16}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
