"""One renderer for the report file, the service's page and notebooks.

Python works out every figure and sentence as a `ReportView`, and the scripts in `static/` draw it.
"""
