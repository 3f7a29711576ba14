"""One self-contained HTML file for a result. Each analysis has a module with `build`."""
