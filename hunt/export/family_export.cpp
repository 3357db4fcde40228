#include "hunt/export/family_export.hpp"

#include <algorithm>

#include "ops/geometry.hpp"

namespace kerncheck {

bool is_dense(const Case& problem, Role role) {
  const Dims shape = shape_of(problem, role);
  const Dims strides = strides_of(problem, role);
  const Dims packed = packed_strides(shape);
  return element_count(shape) == 0 || std::ranges::all_of(all_axes(shape.size()), [&](int64_t axis) {
           return shape[axis] == 1 || strides[axis] == packed[axis];
         });
}

bool has_usual_precision(const Case& problem) {
  const std::optional<DType> dtype = common_dtype(problem);
  return dtype && (real_type(*dtype) == DType::f32 || real_type(*dtype) == DType::f64);
}

std::string julia_array_objection(const Case& problem, std::string_view package) {
  const std::string start = fmt::format("{} has no such op ", package);
  if (!has_usual_precision(problem)) return start + "in these dtypes";
  for (const Role role : roles_of(problem)) {
    if (!is_dense(problem, role)) return start + "on these strides";
    if (element_count(shape_of(problem, role)) == 0) return start + "on an empty tensor";
  }
  return "";
}

}  // namespace kerncheck
