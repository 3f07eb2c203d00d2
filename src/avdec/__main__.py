import sys

from avdec._cli import main

if __name__ == "__main__":
    sys.exit(main())
