"""What differs between saved reports."""
