"""Gives the installed toolkit's headers the paths that users of this repository include."""

_HEADERS = {
    "extras/CUPTI/include": """
        cupti cupti_activity cupti_callbacks cupti_driver_cbid cupti_pmsampling cupti_profiler_host
        cupti_profiler_target cupti_result cupti_runtime_cbid cupti_target cupti_version
        generated_nvtx_meta""",
    "include": """
        cooperative_groups cuComplex cublas cublasLt cublas_api cublas_v2 cuda cudaTypedefs cuda_bf16
        cuda_fp16 cuda_fp8 cuda_occupancy cuda_runtime cuda_runtime_api cufft cufftXt curand
        curand_kernel cusolverDn cusolverSp cusolver_common cusparse driver_types library_types
        nvJitLink nvPTXCompiler nvrtc vector_types""",
    "nvml/include": "nvml",
}

def _toolkit_headers(ctx):
    files = []
    for folder, names in _HEADERS.items():
        for name in names.replace("\n", " ").split(" "):
            if name:
                files.append(ctx.actions.declare_file("%s/%s.h" % (folder, name)))
                ctx.actions.write(files[-1], "#include <%s.h>\n" % name)
    return [DefaultInfo(files = depset(files))]

toolkit_headers = rule(_toolkit_headers)
