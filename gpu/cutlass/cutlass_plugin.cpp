#include <fmt/format.h>

#include "backends/lowering/lowered_backend.hpp"
#include "backends/plugin/entry_points.hpp"
#include "core/errors.hpp"
#include "gpu/cutlass/cutlass_conv.hpp"
#include "gpu/cutlass/launcher.hpp"
#include "gpu/device.hpp"
#include "gpu/for_each.hpp"

namespace kerncheck::gpu::fprop {
namespace {

/// Nothing that lowering could only reach by changing the type or the layout, which would test another kernel.
Domain cutlass_domain() {
  return intersection(
      parse_domain("dtype=f16; dtype=bf16; dtype=f32"),
      parse_domain("op=conv_forward, rank=2, groups=1, layout=channels_last, bias=false, activation=none"));
}

class CutlassBackend : public lowering::LoweredBackend {
 public:
  CutlassBackend() : LoweredBackend(for_each_on_device), device_(open_device()) {
    if (device_.compute_capability < 80) {
      throw BackendUnavailable(
          fmt::format("its kernels need compute capability 8.0, which the {} lacks", device_.name));
    }
    add(make_cutlass_library());
  }

  Description describe() override {
    Description description = describe_device(device_, "cutlass");
    description.versions["CUTLASS"] = cutlass_version_text();
    description.domain = domain_;
    return description;
  }

  plugin::Plans plan(const Case& problem, std::string_view algorithm) override {
    if (!domain_.contains(problem)) throw plugin::Unsupported(domain_.exclusion_of(problem));
    return LoweredBackend::plan(problem, algorithm);
  }

 private:
  Device device_;
  Domain domain_ = cutlass_domain();
};

}  // namespace
}  // namespace kerncheck::gpu::fprop

const kerncheck_backend* kerncheck_plugin() {
  return kerncheck::plugin::entry_points<kerncheck::gpu::fprop::CutlassBackend>();
}
