"""Rewrites every generated file."""

from lab.generate import chart_schema, events_page, kustomize, settings_page

settings_page.PAGE.write_text(settings_page.refreshed(settings_page.PAGE.read_text()))
events_page.FILE.write_text(events_page.render())
# The schema comes first, as Helm checks the values against it.
chart_schema.FILE.write_text(chart_schema.render())
kustomize.FILE.write_text(kustomize.render())
