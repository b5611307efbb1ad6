"""The version of the hermetic CUDA runtime, which is empty where there is none."""

VERSION = ""
