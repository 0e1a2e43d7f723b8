"""Read the files that users type, paint or photograph."""
