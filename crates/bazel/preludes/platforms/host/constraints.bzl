"""The host is whichever machine builds the result, so it has no fixed constraints."""

HOST_CONSTRAINTS = []
