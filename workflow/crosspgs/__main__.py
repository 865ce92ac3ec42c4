"""`python -m crosspgs`."""

from crosspgs.cli import main

main()
