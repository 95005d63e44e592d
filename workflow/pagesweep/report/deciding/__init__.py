"""What the results amount to, as data: the answer, the findings and their causes. No words."""
