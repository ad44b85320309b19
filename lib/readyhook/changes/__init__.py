"""What is due, the files that last worked, and the steps of a change: check, act, see it come up, or go back."""
