"""`python -m tracewh` is the `tracewh` command."""

from tracewh.cli import main

if __name__ == "__main__":
    main()
