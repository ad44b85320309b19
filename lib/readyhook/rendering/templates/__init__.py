"""Jinja2 templates, for the library and for Ansible. Only this package imports Jinja."""
