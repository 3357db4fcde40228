#include "backends/plugin/entry_points.hpp"
#include "gpu/cuda_backend.hpp"

const kerncheck_backend* kerncheck_plugin() { return kerncheck::plugin::entry_points<kerncheck::gpu::CudaBackend>(); }
