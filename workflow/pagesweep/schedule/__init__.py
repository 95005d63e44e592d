"""What is still to be measured, in which order, and what that takes."""
