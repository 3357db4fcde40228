// Kernels that use each part of the C++ wrapper. The variable KERNCHECK_TEST_KERNEL picks one.
#include <algorithm>
#include <cstdlib>
#include <kerncheck/plugin.hpp>
#include <vector>

namespace {

using kerncheck::Call;
using kerncheck::Kernel;
using Complex = std::complex<double>;

/// Throws Unsupported for all but a 1-D complex transform in double precision.
void check_plain_transform(const Call& call) {
  const kerncheck_fft& fft = call.fft();
  if (fft.rank != 1 || fft.axis_count != 1 || fft.shape[0] > 16) throw kerncheck::Unsupported("one short axis only");
  if (fft.norm != KERNCHECK_NORM_NONE || fft.in_place != 0) throw kerncheck::Unsupported("no options");
}

std::unique_ptr<std::vector<Complex>> twiddles(const kerncheck_fft& fft) {
  auto table = std::make_unique<std::vector<Complex>>();
  const long double turn = (fft.forward != 0 ? -2 : 2) * std::acos(-1.0L);
  for (int64_t i = 0; i < fft.shape[0]; ++i) table->emplace_back(std::polar(1.0L, turn * i / fft.shape[0]));
  return table;
}

/// With a plan that owns its table, and the input staged in a workspace of `missing_bytes` too few.
const kerncheck_backend* planned_transform(size_t missing_bytes) {
  return Kernel()
      .name("a \"planned\" DFT")
      .describe("versions", R"({"mine": "1.2"})")
      .supports(check_plain_transform)
      .workspace([=](const Call& call) { return call.fft().shape[0] * sizeof(Complex) - missing_bytes; })
      .prepare([](const Call& planned) {
        return [table = twiddles(planned.fft())](const Call& call) {
          const auto x = call.x<const Complex>();
          auto* staged = static_cast<Complex*>(call.workspace());
          for (int64_t i = 0; i < x.size(); ++i) staged[i] = x(i);
          call.y<Complex>().generate([&](const kerncheck::Index& at) {
            Complex sum;
            for (int64_t i = 0; i < x.size(); ++i) sum += staged[i] * (*table)[i * at[0] % x.size()];
            return sum;
          });
        };
      });
}

}  // namespace

const kerncheck_backend* kerncheck_plugin() {
  const char* chosen = std::getenv("KERNCHECK_TEST_KERNEL");
  const std::string_view name = chosen != nullptr ? chosen : "";
  if (name == "planned") return planned_transform(0);
  if (name == "short_workspace") return planned_transform(8);
  if (name == "wrong_rank") {
    return Kernel().domain("plain, op=conv_forward, rank=2").run([](const Call& call) {
      call.y<float>()(0, 0, 0) = 0;
    });
  }
  return Kernel().run([](const Call& call) { throw std::runtime_error("no " + std::string(call.algorithm())); });
}
