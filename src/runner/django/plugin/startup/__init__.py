"""Holds the `sitecustomize` through which a real run loads the plugin."""
