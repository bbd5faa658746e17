"""What the product is used for. Each use is a few steps on a session, or on files alone."""
