"""The live view: a page, and a second face on the daemon's requests and events."""
