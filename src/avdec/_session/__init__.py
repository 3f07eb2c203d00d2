"""Open files, the pool that keeps them between calls, and the indexes that they share."""
