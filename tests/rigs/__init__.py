"""Stand-ins for the world around the daemon. The soak benchmark uses them too."""
