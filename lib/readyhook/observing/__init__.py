"""`observe`: a pause that says what happened on the host while it lasted."""
