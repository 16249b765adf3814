"""``python -m interplay``."""

from interplay.cli import main

if __name__ == "__main__":
    main()
