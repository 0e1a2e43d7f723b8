"""Connections to the world beyond trio: asyncio, MQTT and blocking libraries."""
