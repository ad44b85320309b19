"""Whatever runs, in one shape; the adapters that read it; and the one judge of whether it is up."""
