"""Vector files, tables, plots and the report."""
