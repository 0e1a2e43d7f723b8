"""The K-Team Khepera I and II, over their serial protocol."""
