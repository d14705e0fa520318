"""One renderer for the report file, the service's page and notebooks.

Python works out every figure and sentence as a `ReportView`, and the scripts in `static/` draw it.

They are joined as the page is written, so there is no build step. Users' text only ever becomes text nodes. A
content security policy admits just the page's own script and styles, by their hashes, and lets only the
served page make requests, to its own origin. Its addresses are relative, so a proxy may serve it under a
prefix. Each solve is a `POST /v1/whatif?output=page`. That output, `/page/` and `/examples/` are the page's
own, and may change with any release.

The six hues follow Okabe and Ito's palette for colour-blind readers. They repeat, and are chosen to tell a
gang from its neighbours. A running pod that names no GPUs is drawn on free ones of its node, a shared GPU has
the colour of its first pod, and side levels are not drawn.
"""
