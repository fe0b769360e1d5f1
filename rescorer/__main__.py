"""`python -m rescorer` is the `rescore` command."""

from rescorer.cli import main

if __name__ == "__main__":
    main()
