"""`python -m gradproof.cli` is the `gradproof` command."""

from gradproof.cli.main import main

main()
