"""The LEGO Mindstorms NXT, through nxt-python, which is under the GPL (version 3 or later)."""
