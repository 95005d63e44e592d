"""The one vocabulary of text, page and figures. All is plain text, for its renderer to escape."""
