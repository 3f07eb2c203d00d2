"""Work that tells which process did it. Like a job's, it is a method of a value."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Probe:
    name: str

    def act(self, item):
        if item == "exit":
            os._exit(3)
        return self.name, os.getpid()
