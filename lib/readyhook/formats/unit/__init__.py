"""systemd's units and drop-ins."""
