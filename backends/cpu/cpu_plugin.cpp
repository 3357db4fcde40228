#include <fstream>

#include "backends/cpu/fftw_fft.hpp"
#include "backends/cpu/im2col_conv.hpp"
#include "backends/cpu/known_findings.hpp"
#include "backends/cpu/onednn_conv.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/lowering/lowered_backend.hpp"
#include "backends/plugin/entry_points.hpp"

namespace kerncheck::cpu {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

class CpuBackend : public lowering::LoweredBackend {
 public:
  CpuBackend() : LoweredBackend(for_each_on_host) {
    add(make_onednn_library(Reordered::filter));
    add(make_onednn_library(Reordered::all));
    add(make_im2col_library());
    add(make_fftw_library(FftwLayouts::any));
    add(make_fftw_library(FftwLayouts::embedded));
  }

  Description describe() override {
    return {
        .name = "cpu",
        .device = processor_name(),
        .versions = {{"oneDNN", onednn_version()}, {"OpenBLAS", openblas_version()}, {"FFTW", fftw_library_version()}},
        .known_findings = library_known_findings(),
        .statistics = plan_cache_statistics()};
  }
};

}  // namespace
}  // namespace kerncheck::cpu

const kerncheck_backend* kerncheck_plugin() { return kerncheck::plugin::entry_points<kerncheck::cpu::CpuBackend>(); }
