"""The explanation as HTML: a view for notebooks, and the report."""

from ._page import notebook_view, report_page

__all__ = ["notebook_view", "report_page"]
