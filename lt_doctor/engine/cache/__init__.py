"""What a pre-flight keeps between runs, and how it knows that an entry still holds."""
