"""Functions for the worker pool's tests, which workers must be able to import."""

import os
import signal
import sys
import time


def act(item):
    if item == "abort":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "exit":
        os._exit(3)
    if item == "hang":
        print(os.getpid(), flush=True)
        time.sleep(600)
    if item == "raise":
        raise KeyError("no such thing")
    if item == "pid":
        return os.getpid()
    if item == "torch":
        return "torch" in sys.modules
    return item * 2


def with_pid(item):
    time.sleep(0.005)
    return os.getpid()
