#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>

#include <filesystem>
#include <fstream>

#include "backends/cpu/fftw_module.hpp"
#include "backends/cpu/libraries.hpp"
#include "backends/cpu/onednn_int8.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/lowering/lowered_backend.hpp"
#include "backends/plugin/entry_points.hpp"
#include "core/errors.hpp"
#include "ops/family.hpp"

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

/// The faults of the oneDNN and FFTW that are loaded. Each was reproduced by a program that calls that library alone.
std::vector<KnownFinding> library_known_findings() {
  using enum FindingKind;
  std::vector<KnownFinding> known{
      {Op::fft_c2c,
       crash,
       "fftw",
       {"32-bit dtype", "odd strides on y", "batch > 1"},
       "FFTW's single-precision n2fv codelets crash on outputs an odd number of elements apart"}};
  const auto add = [&](const std::vector<Op>& ops, const std::vector<FindingKind>& kinds,
                       const std::vector<std::string>& implementations, const std::vector<std::string>& conditions,
                       const std::string& reason) {
    for (const std::string& implementation : implementations) {
      for (const char* library : {"onednn/", "onednn-blocked/"}) {
        for (const Op op : ops) {
          for (const FindingKind kind : kinds)
            known.push_back({op, kind, library + implementation, conditions, reason});
        }
      }
    }
  };
  add({Op::conv_forward}, {wrong_result}, {""}, {"odd strides on bias"},
      "oneDNN accepts a strided bias, and reads it as if it were packed");
  // A stray write that misses the guard lands in the worker's heap.
  add({Op::conv_backward_filter}, {wrong_result, out_of_bounds, crash}, {"jit_1x1", "jit_uni_ncsp:conv+jit_1x1"},
      {"taps = 1", "stride > 1"}, "oneDNN's strided 1x1 filter gradient overruns its buffers for few channels");
  add({Op::conv_forward}, {crash}, {"jit_dw:sse41"}, {"beta != 0"},
      "oneDNN's SSE4.1 depthwise kernel crashes on a sum post-op");
  add({Op::conv_backward_filter}, {wrong_result}, {"jit:avx512"}, {"rank = 3", "padding > 0"},
      "oneDNN's 3-D filter gradient for AVX-512 counts padding on the first axis as input");
  add({Op::conv_backward_filter}, {wrong_result}, {"jit:avx512"}, {"stride > 1", "dilation > 1", "padding > 8"},
      "oneDNN's filter gradient for AVX-512 is wrong for some widths with a stride, a dilation and wide padding");
  const std::string tail = "oneDNN's data gradient for AVX-512 reads past the last channel from 513 filters on";
  add({Op::conv_backward_data}, {out_of_bounds}, {"jit:avx512"}, {"group_filters > 512", "group_channels % 16 != 0"},
      tail);
  add({Op::conv_transpose}, {out_of_bounds}, {"jit:avx512"}, {"group_channels > 512", "group_filters % 16 != 0"}, tail);
  add({Op::conv_forward}, {crash}, {"jit:sse41"}, {"beta != 0", "bias=true", "offset != 0"},
      "oneDNN's SSE4.1 kernel crashes on a sum post-op with a bias that is not aligned");
  add({Op::conv_forward, Op::matmul}, {precision}, {""}, {"epilogue has softplus"},
      "oneDNN's softplus is off by up to 1e-6 for negative arguments, where it is smaller than that");
  // With one filter, channels first is the same layout.
  for (const char* layout : {"layout=channels_last", "filters = 1"}) {
    add({Op::conv_forward}, {wrong_result}, {"x64:gemm"}, {"operand=element", layout},
        "oneDNN's im2col for channels last reads the first position of a binary post-op's operand for all of them");
  }
  add({Op::conv_forward}, {wrong_result}, {"x64:gemm"}, {"operand=channel", "layout=channels_last", "rank = 3"},
      "oneDNN's 3-D im2col for channels last reads the wrong channel of a binary post-op's operand");
  const std::string gaps = "oneDNN's gemm counts the gaps in y when it indexes a binary post-op's operand";
  add({Op::matmul}, {wrong_result, out_of_bounds, crash}, {"gemm"},
      {"operand!=value", "epilogue!=none", "odd strides on y"}, gaps);
  const std::string pairs = "without VNNI, oneDNN adds pairs of int8 products in 16 bits, which saturate";
  if (has_narrow_pairs("gemm:jit")) {
    // A small scale can leave an error of only 1.
    const std::vector inexact{wrong_result, precision};
    add({Op::matmul}, inexact, {"int8:gemm"}, {"k > 1"}, pairs);
    add({Op::conv_forward}, inexact, {"int8:gemm"}, {"terms > 1"}, pairs);
    add({Op::conv_forward}, inexact, {"int8:jit"}, {"x_dtype=u8", "channels > 1"}, pairs);
    add({Op::conv_forward}, inexact, {"int8:jit"}, {"x_dtype=i8"},
        "without VNNI, oneDNN halves w for a signed x, which loses its last bit");
  }
  if (dnnl_version()->major >= 3) {
    add({Op::conv_forward, Op::conv_backward_data, Op::conv_backward_filter, Op::conv_transpose},
        {wrong_result, unwritten_output, out_of_bounds, crash}, {""}, {"odd batch stride"},
        "oneDNN 3 accepts any batch stride, and some kernels then assume a packed one");
    add({Op::matmul}, {wrong_result, out_of_bounds, crash}, {"int8:gemm"},
        {"quantization=per_channel", "odd strides on y"}, gaps);
    return known;
  }
  add({Op::matmul}, {unwritten_output}, {"int8:gemm"}, {"quantization!=none", "packed=false"},
      "oneDNN 2's int8 gemm with zero points copies the gaps of a factor too, and reports success if memory runs out");
  add({Op::conv_forward}, {wrong_result, crash}, {"brgconv"}, {"beta != 0", "a window of padding alone"},
      "oneDNN 2's brgconv mishandles a sum post-op where an output has only padding to sum");
  return known;
}

/// Null if it is not installed beside this plugin.
const FftwModule* load_fftw_module() {
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(&load_fftw_module), &plugin);
  const auto path = std::filesystem::canonical(plugin.dli_fname).replace_filename("cpu-fftw.so");
  if (!std::filesystem::exists(path)) return nullptr;
  void* library = dlopen(path.c_str(), RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "kerncheck_fftw_module") : nullptr;
  if (entry == nullptr) throw BackendUnavailable(dlerror());
  return reinterpret_cast<decltype(&kerncheck_fftw_module)>(entry)();
}

constexpr const char* without_fftw = "cpu takes no FFT until the wheel kerncheck_fftw (GPL) is installed too";

class CpuBackend : public lowering::LoweredBackend {
 public:
  CpuBackend() : LoweredBackend(for_each_on_host) {
    // A widened copy of a tensor with 2^31 elements takes 8 GB, which few machines have beside the tensor.
    most_staged_bytes = size_t{2} << 30U;
    add(make_onednn_library(Reordered::filter));
    add(make_onednn_library(Reordered::all));
    add(make_im2col_library());
    if (fftw_ != nullptr) {
      add(fftw_->make_library(FftwLayouts::any));
      add(fftw_->make_library(FftwLayouts::embedded));
    }
    add(make_onednn_matmul_library());
    add(make_openblas_library());
  }

  Description describe() override {
    Description description{.name = "cpu",
                            .device = processor_name(),
                            .versions = {{"oneDNN", onednn_version()}, {"OpenBLAS", openblas_version()}},
                            .known_findings = library_known_findings(),
                            .statistics = plan_cache_statistics()};
    if (fftw_ != nullptr) {
      description.versions["FFTW"] = fftw_->version();
    } else {
      description.caveats.emplace_back(without_fftw);
    }
    return description;
  }

  plugin::Plans plan(const Case& problem, std::string_view algorithm) override {
    if (fftw_ == nullptr && family_id(problem.op) == FamilyId::fft) throw plugin::Unsupported(without_fftw);
    return LoweredBackend::plan(problem, algorithm);
  }

 private:
  const FftwModule* fftw_ = load_fftw_module();
};

}  // namespace
}  // namespace kerncheck::cpu

const kerncheck_backend* kerncheck_plugin() { return kerncheck::plugin::entry_points<kerncheck::cpu::CpuBackend>(); }
