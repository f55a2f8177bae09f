"""Where files are kept, behind Django's storage API."""
