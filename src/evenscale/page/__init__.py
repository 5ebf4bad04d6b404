"""The report, and the table that a notebook shows. Charts are inline SVG, which needs no plotting library."""

from evenscale.page.render import plan_table, report_page

__all__ = ["plan_table", "report_page"]
