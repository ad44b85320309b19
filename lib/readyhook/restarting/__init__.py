"""Carry out a due restart, and see that the service comes up."""
