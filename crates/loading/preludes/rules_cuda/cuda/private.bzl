"""The toolkit, which the converted build finds for itself, and the repository that names its parts."""

runtime_flag = unbazel.cuda_runtime_flag
toolkit_library = unbazel.cuda_toolkit_library

_HEADER_ONLY = "cub thrust libcudacxx crt nvtx3".split(" ")
_COMPONENTS = "cuda cccl crt cublas cudart cufft cufile cupti curand cusolver cusparse npp nvcc nvjitlink nvjpeg nvml nvrtc nvtx nvvm".split(" ")
_NPP_IMAGES = "nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc".split(" ")
_SAME_NAME = _NPP_IMAGES + (
    "nppc npps cufft cufft_static cufft_static_nocallback cufftw_static cupti curand cusolver " +
    "cusparse nvJitLink nvJitLink_static nvjpeg nvjpeg_static nvml nvperf_host nvperf_target nvrtc"
).split(" ")

# Each library of @cuda, with its names in CMake's CUDAToolkit package.
LIBRARIES = dict(
    [(name, [name]) for name in _SAME_NAME] +
    [(name, ["toolkit"]) for name in _HEADER_ONLY + [part + "_headers" for part in _COMPONENTS]],
    cublas = ["cublas", "cublasLt"],
    cuda = ["cuda_driver"],
    cuda_runtime = ["cudart"],
    cuda_runtime_static = ["cudart_static"],
    cufile = ["cuFile"],
    npp = _NPP_IMAGES + ["npps"],
    nppi = _NPP_IMAGES,
    nvjitlink = ["nvJitLink"],
    nvjitlink_static = ["nvJitLink_static"],
    nvptxcompiler = ["nvptxcompiler_static"],
    nvtx = ["nvToolsExt"],
)

def _toolkit_impl(ctx):
    actuals = {name: Label("//cuda/toolkit:" + name) for name in list(LIBRARIES) + ["no_cuda_runtime"]}
    actuals["valid_toolchain_found"] = Label("//cuda:valid_toolchain_found")
    lines = ['package(default_visibility = ["//visibility:public"])']
    lines += ['alias(name = "%s", actual = "%s")' % pair for pair in actuals.items()]
    ctx.file("BUILD.bazel", "\n".join(lines) + "\n")

toolkit_repository = repository_rule(implementation = _toolkit_impl)
