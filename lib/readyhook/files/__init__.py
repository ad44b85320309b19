"""Where files lie, on this machine or in a container, and how one is replaced safely."""
