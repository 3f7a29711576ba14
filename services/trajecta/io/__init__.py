"""Tables and scans in, tables out."""
