"""The generated pages that are committed, so that the Markdown alone is a whole manual."""

from manual import ROOT, fields, kubernetes

FOLDER = ROOT / "docs" / "generated"
_PAGES = {"format.md": fields.page, "kubernetes-fields.md": kubernetes.page}


def pages() -> dict[str, str]:
    note = "<!-- `make tables` writes this page from the code. Do not edit it. -->"
    return {name: page().replace("\n", f"\n\n{note}\n", 1) for name, page in _PAGES.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
