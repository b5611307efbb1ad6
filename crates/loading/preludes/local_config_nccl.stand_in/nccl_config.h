// With no version, the library is loaded by its plain name.
#define TF_NCCL_VERSION ""
