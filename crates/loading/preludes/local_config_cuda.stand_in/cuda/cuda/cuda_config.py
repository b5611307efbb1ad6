"""What is known of the toolkit at conversion: nothing."""

config: dict[str, str] = {}
