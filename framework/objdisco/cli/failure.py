"""Which errors are the user's to fix, and so need no traceback."""

import errno

from objdisco.base.errors import ObjdiscoError

_FULL = " Free some space, as `objdisco cache clear` does, or choose another cache_dir or out. Then run it again."
_READ_ONLY = " If objdisco must write there, choose another runs_dir, cache_dir or out."
_ADVICE = {errno.ENOSPC: _FULL, errno.EDQUOT: _FULL, errno.EROFS: _READ_ONLY, errno.EACCES: _READ_ONLY}
_OPENCV_NO_MEMORY = "Insufficient memory"


def explained(error: BaseException) -> str | None:
    """A message that says it all, or None for what is probably a bug."""
    if isinstance(error, ObjdiscoError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f": '{error.filename}'" if error.filename else ""
        return f"{error.strerror}{place}.{_ADVICE.get(error.errno or 0, '')}"
    if isinstance(error, MemoryError) or (type(error).__module__ == "cv2" and _OPENCV_NO_MEMORY in str(error)):
        return "Out of memory. Finished work is cached: run the command again with a smaller n_jobs."
    return None
