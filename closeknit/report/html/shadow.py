"""The shadow report, as one page."""

from closeknit.binder.shadow.record import ShadowReport
from closeknit.report.content.shadow import shadow_text
from closeknit.report.html.shell import document


def shadow_page(report: ShadowReport) -> str:
    text = shadow_text(report)
    return document(text.headline, ("text-tables.css", "shadow.css"), "shadow.js", text)
