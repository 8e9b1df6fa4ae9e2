"""One module a section of the report, each with `section(outputs) -> Section`."""
