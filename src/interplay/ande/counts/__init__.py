"""Count tables: which exist, where they lie in memory, and how rows fill them."""

from interplay.storage.old_homes import old_names

__getattr__ = old_names(__name__)
