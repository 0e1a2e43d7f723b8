"""What commands tell the shell, and how they show text that others wrote."""

# Exit statuses. A user's mistake is 2.
REFUSED, NO_ANSWER, UNFINISHED, INTERRUPTED = 1, 3, 4, 130


def printable(text: str) -> str:
    """Escaped, so that a label or a device's own words cannot steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
