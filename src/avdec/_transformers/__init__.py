"""What `avdec.transformers.register()` puts into the video processors. It needs torch."""
