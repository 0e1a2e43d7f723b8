"""The requests that the daemon takes and the events that it gives, for every face."""
