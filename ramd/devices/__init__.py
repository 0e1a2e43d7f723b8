"""Built-in plugins for real devices: OpenCV cameras, MQTT robots and trackers, terrain."""
