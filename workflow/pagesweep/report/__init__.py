"""Tables to figures, the HTML report and the text summary."""
