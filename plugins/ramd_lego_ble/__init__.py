"""LEGO Boost and Technic hubs, over Bluetooth Low Energy and LEGO Wireless Protocol 3."""
