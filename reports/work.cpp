#include "reports/work.hpp"

#include <cmath>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

double elements_of(const Case& problem, Role role) {
  return static_cast<double>(element_count(shape_of(problem, role)));
}

}  // namespace

double nominal_flops(const Case& problem) {
  if (!is_conv(problem.op)) {
    const Fft& fft = problem.fft();
    return (problem.op == Op::fft_c2c ? 5 : 2.5) * static_cast<double>(element_count(fft.shape)) *
           std::log2(static_cast<double>(transform_size(fft)));
  }
  // Each element of one side meets one slice of w along its first axis.
  const Dims& w_shape = problem.conv().w_shape;
  double flops = 2 * elements_of(problem, problem.op == Op::conv_transpose ? Role::x : Role::y) *
                 static_cast<double>(element_count({w_shape.begin() + 1, w_shape.end()}));
  for (const Role role : factor_roles(problem.op)) flops *= is_complex(dtype_of(problem, role)) ? 2 : 1;
  return flops;
}

double nominal_bytes(const Case& problem) {
  double bytes = 0;
  for (const Role role : roles_of(problem)) {
    const double passes = role == output_role(problem.op) && reads_old_output(problem) ? 2 : 1;
    bytes += passes * elements_of(problem, role) * static_cast<double>(size_of(dtype_of(problem, role)));
  }
  return bytes;
}

}  // namespace kerncheck
