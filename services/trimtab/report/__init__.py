"""The views that the HTML file and the web worker share."""
