"""What `avdec.transformers.register()` puts into the video processors."""
