"""`compare`, which finds what differs between saved reports."""
