"""Whether other users of this computer can open a folder."""

import re
import sys
from pathlib import Path

from popfilter.models import PopfilterError

# In the Security Descriptor Definition Language: the system, administrators, and the owner.
_TRUSTED = {"SY", "BA", "LA", "CO", "OW"}
_OWNER_AND_ACCESS_LIST = 1 | 4

if sys.platform == "win32":
    import ctypes

    REMEDY = "under its Properties, Security, remove all but yourself, SYSTEM and Administrators"

    def others_can_open(folder: Path) -> bool:
        return lets_others_in(_descriptor(folder), _descriptor(Path.home()))

    def _descriptor(path: Path) -> str:
        advapi, wanted = ctypes.WinDLL("advapi32", use_last_error=True), _OWNER_AND_ACCESS_LIST
        binary, text = ctypes.create_string_buffer(1 << 17), ctypes.c_wchar_p()
        size = ctypes.byref(ctypes.c_ulong())
        if not (
            advapi.GetFileSecurityW(str(path), wanted, binary, len(binary), size)
            and advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW(
                binary, 1, wanted, ctypes.byref(text), None
            )
        ):
            reason = ctypes.FormatError(ctypes.get_last_error())
            raise PopfilterError(f"Cannot read the permissions of {path} ({reason}).")
        try:
            return text.value or ""
        finally:
            ctypes.windll.kernel32.LocalFree(text)

else:
    REMEDY = "run chmod 700 on it"

    def others_can_open(folder: Path) -> bool:
        return bool(folder.stat().st_mode & 0o077)


def lets_others_in(descriptor: str, home: str) -> bool:
    """Takes Windows' descriptors of a folder, and of the home folder, which names the user."""
    if "D:" not in descriptor or "NO_ACCESS_CONTROL" in descriptor:
        return True  # as on a FAT disk
    user = {it for it in _allowed(home) if it.startswith(("S-1-5-21-", "S-1-12-1-"))}
    # S-1-15 marks the capabilities of the user's own packaged apps.
    return any(not it.startswith("S-1-15-") for it in _allowed(descriptor) - _TRUSTED - user)


def _allowed(descriptor: str) -> set[str]:
    return set(re.findall(r"\(A;[^;]*;[^;]*;[^;]*;[^;]*;([^;)]+)", descriptor))
