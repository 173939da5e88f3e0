"""Labels, buckets, magnets, saved mail and uploads."""
