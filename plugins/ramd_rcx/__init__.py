"""The LEGO Mindstorms RCX, through the serial infrared tower."""
