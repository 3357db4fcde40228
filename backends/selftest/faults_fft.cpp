#include <cmath>

#include "backends/selftest/compute.hpp"

// FFTs that compute the wrong formula.
namespace kerncheck::selftest {
namespace {

int64_t last_length(const Case& p) { return p.fft().axes.empty() ? 1 : p.fft().shape[p.fft().axes.back()]; }

void leak_imaginary_dc(const Call& call) {
  const Operands inputs = call.read();
  Values output = compute(call.problem, inputs);
  for (size_t i = 0; i < output.size(); i += 2) output[i] += inputs[Role::x][0].imag() * std::abs(output[0]);
  call.write(std::move(output));
}

bool mixes_axis_signs(const Case& p) {
  return p.op == Op::fft_c2c && p.fft().counted_from_end.any() &&
         p.fft().counted_from_end.count() < p.fft().axes.size();
}

}  // namespace

std::vector<Kernel> fft_faults() {
  using enum FindingKind;
  return {
      {"inverse_r2c_forward", "r2c always goes forward", has_op<Op::fft_r2c>,
       misreading([](Case& p, Operands& /*in*/) { p.fft().forward = true; }), wrong_result, 3},
      {"norm_of_half_spectrum", "c2r is normalised by n/2+1",
       [](const Case& p) { return p.op == Op::fft_c2r && p.fft().norm == Norm::by_n; },
       altering([](const Case& p, const Dims& /*at*/, Scalar value) {
         const int64_t halved = last_length(p) / 2 + 1;
         return value * static_cast<double>(last_length(p)) / static_cast<double>(halved);
       }),
       wrong_result, 3},
      {"nyquist_of_odd_length", "c2r takes the last bin for real at odd lengths too",
       [](const Case& p) { return p.op == Op::fft_c2r && p.fft().shape.size() == 1; },
       misreading([](Case& /*p*/, Operands& in) { in[Role::x].back().imag(0); }), wrong_result, 3},
      {"fourth_axis_skipped", "Only three axes are transformed",
       [](const Case& p) { return p.op == Op::fft_c2c && p.fft().axes.size() > 3; },
       misreading([](Case& p, Operands& /*in*/) { p.fft().axes.erase(p.fft().axes.begin(), p.fft().axes.end() - 3); }),
       wrong_result, 2},
      {"negative_axes", "Negative axes are lost in a mixed list (SciPy 5403)", mixes_axis_signs,
       misreading([](Case& p, Operands& /*in*/) {
         erase_if(p.fft().axes, [&](int64_t axis) { return p.fft().counted_from_end[axis]; });
       }),
       wrong_result, 2},
      {"in_place_bluestein", "In-place 2-D c2r overwrites its last input too soon (VkFFT 44)",
       [](const Case& p) {
         return p.op == Op::fft_c2r && p.fft().in_place && p.fft().axes.size() == 2 &&
                largest_prime_factor(last_length(p)) > 13;
       },
       misreading([](Case& /*p*/, Operands& in) {
         if (!in[Role::x].empty()) in[Role::x].back() = 0;
       }),
       wrong_result, 17},
      {.name = "imaginary_dc",
       .about = "At two lengths, c2r uses a part that it says it ignores (PyTorch 154496)",
       .is_triggered =
           [](const Case& p) {
             return p.op == Op::fft_c2r && (p.fft().shape == Dims{8192} || p.fft().shape == Dims{16384});
           },
       .run = leak_imaginary_dc,
       .kind = wrong_result,
       .least_size = 8192,
       .ignores_non_hermitian = true},
      {.name = "long_inverse_unscaled",
       .about = "Past half a million points, the scaling does nothing (XLA 45009)",
       .is_triggered = [](const Case& p) { return p.op == Op::fft_c2c && transform_size(p.fft()) > 1 << 19; },
       .run = altering([](const Case& /*p*/, const Dims& /*at*/, Scalar value) { return 2.0 * value; }),
       .kind = wrong_result,
       .least_size = (1 << 19) + 1,
       .domain = "op=fft_c2c",
       .most_operations = 100'000'000},
      {"batch_past_16_bits", "Transforms past the 65,535th are never launched",
       [](const Case& p) { return p.op == Op::fft_r2c && p.fft().axes == Dims{1}; },
       skipping([](const Case& /*p*/, const Dims& at) { return at[0] >= 65535; }), unwritten_output, 65536},
  };
}

}  // namespace kerncheck::selftest
