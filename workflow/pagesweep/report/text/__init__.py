"""Plain text of 72 columns: the mail, the details and a comparison."""
