"""The C interface, as gcs_cap.h declares it."""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_uint64, c_void_p
from pathlib import Path

VERSION = 1
OK = 0
FAILED = 1

Callback = ctypes.CFUNCTYPE(None, c_void_p, c_uint64, c_int32, c_void_p, c_size_t)


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


class Host(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("context", c_void_p),
        ("capability", Callback),
        ("approve", Callback),
        ("secret", Callback),
        ("sandbox", Callback),
        ("store", Callback),
        ("memory", Callback),
        ("withdraw", Callback),
        ("sign", c_void_p),
        ("closed", Callback),
    ]


_FILE_NAME = {"darwin": "libgcs_cap.dylib", "win32": "gcs_cap.dll"}.get(sys.platform, "libgcs_cap.so")
library = ctypes.CDLL(str(Path(__file__).with_name(_FILE_NAME)))

library.gcs_cap_open.argtypes = [
    c_char_p,
    c_size_t,
    POINTER(Host),
    POINTER(c_void_p),
    POINTER(c_void_p),
    POINTER(Bytes),
]
library.gcs_cap_call_async.argtypes = [c_void_p, c_char_p, c_size_t, Callback, c_void_p, POINTER(c_uint64)]
library.gcs_cap_administer_async.argtypes = library.gcs_cap_call_async.argtypes
library.gcs_cap_subscribe.argtypes = [c_void_p, Callback, c_void_p, POINTER(c_uint64)]
library.gcs_cap_cancel.argtypes = [c_uint64]
library.gcs_cap_reply.argtypes = [c_uint64, c_int32, c_char_p, c_size_t]
library.gcs_cap_bytes_free.argtypes = [POINTER(Bytes)]
library.gcs_cap_shutdown.argtypes = [c_void_p]
