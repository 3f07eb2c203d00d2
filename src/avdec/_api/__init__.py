"""What `import avdec` gives: `AVDecoder`, its results, sampling and tracing."""
