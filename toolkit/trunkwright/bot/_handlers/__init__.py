"""One module for each comment command."""
