"""Planning probes, running them in workers, and judging what came back."""
