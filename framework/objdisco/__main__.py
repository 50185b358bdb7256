"""`python -m objdisco`."""

import sys

from objdisco.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
