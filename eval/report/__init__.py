"""One self-contained HTML page, with its charts drawn as SVG."""
