"""What is known of a project: its files, its roles and charms, and who reads what. Nothing here knows a rule."""
