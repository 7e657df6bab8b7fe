"""A trace as a table, a figure or a page that needs no server."""
