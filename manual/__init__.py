"""What the manual takes from the code: `make site` builds its site, and `make tables` its committed tables.

Each generator returns Markdown and knows no site builder. `sources` gathers them with the written pages.
"""

from pathlib import Path

ROOT = Path(__file__).parents[1]
