"""A process that waits for a worker to die, and then ends what the worker had started."""

import os
import sys
import time

from boss.system import scopes

if __name__ == "__main__":
    while os.getppid() == int(sys.argv[1]):
        time.sleep(0.5)
    scopes.end(sys.argv[2])
