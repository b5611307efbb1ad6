"""The macros of @local_config_tensorrt on a machine without TensorRT."""

def if_tensorrt(if_true, if_false = []):
    return if_false

if_tensorrt_exec = if_tensorrt
