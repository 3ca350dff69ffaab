"""What was asked for, and the steps that it takes."""
