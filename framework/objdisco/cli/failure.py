"""Which errors are the user's to fix, and so need no traceback."""

from objdisco.errors import ObjdiscoError


def explained(error: BaseException) -> str | None:
    """A message that says it all, or None for what is probably a bug."""
    if isinstance(error, ObjdiscoError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: '{error.filename}'." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Finished work is cached: run the command again with a smaller n_jobs."
    return None
