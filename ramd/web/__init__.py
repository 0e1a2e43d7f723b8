"""The live view: a second thin face on the same requests and events."""
