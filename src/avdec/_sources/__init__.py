"""Where bytes come from: paths, folders, buffers, file objects and URLs."""
