import gc
import os

# A forked child hangs if it collects a frame that PyAV converted with threads in the parent.
os.register_at_fork(after_in_child=gc.freeze)
