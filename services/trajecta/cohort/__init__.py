"""From a table of visits to series: origin, filters, timeline, filling and scaling."""
