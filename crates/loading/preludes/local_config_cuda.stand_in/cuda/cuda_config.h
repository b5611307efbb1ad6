#ifndef UNBAZEL_CUDA_CONFIG_H_
#define UNBAZEL_CUDA_CONFIG_H_

// With no versions, the libraries are loaded by their plain names.
#define TF_CUBLAS_VERSION ""
#define TF_CUDA_VERSION ""
#define TF_CUDART_VERSION ""
#define TF_CUDNN_VERSION ""
#define TF_CUFFT_VERSION ""
#define TF_CUPTI_VERSION ""
#define TF_CURAND_VERSION ""
#define TF_CUSOLVER_VERSION ""
#define TF_CUSPARSE_VERSION ""

#define TF_CUDA_TOOLKIT_PATH ""
#define TF_CUDA_COMPUTE_CAPABILITIES

#endif
