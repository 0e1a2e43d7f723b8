"""The MQTT face of the daemon, and a client for it."""
