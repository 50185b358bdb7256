"""The pipeline, fitting, the cache and the workers."""
