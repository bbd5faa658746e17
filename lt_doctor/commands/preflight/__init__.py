"""Will this workload fit: declared shapes, data and models, their sizes, and their hazards."""
