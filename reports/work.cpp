#include "reports/work.hpp"

#include "ops/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

double nominal_flops(const Case& problem) { return family_of(problem.op).nominal_flops(problem); }

double nominal_bytes(const Case& problem) {
  double bytes = 0;
  for (const Role role : roles_of(problem)) {
    const double passes = role == output_role(problem.op) && reads_old_output(problem) ? 2 : 1;
    bytes += passes * elements_in(problem, role) * static_cast<double>(size_of(dtype_of(problem, role)));
  }
  return bytes;
}

}  // namespace kerncheck
