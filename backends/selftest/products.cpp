#include "backends/selftest/products.hpp"

#include "ops/geometry.hpp"

namespace kerncheck::selftest {
namespace {

/// Where a tap joins the two sides: a position on the strided side, one on the dense side, and the tap as stored.
struct Joint {
  int64_t narrow = 0;
  int64_t wide = 0;
  int64_t tap = 0;
};

std::vector<Joint> joints_of(const Conv& conv, const Dims& narrow, const Dims& wide) {
  std::vector<Joint> joints(1);
  for (size_t a = 2; a < wide.size(); ++a) {
    const ConvAxis& axis = conv.axes[a - 2];
    const int64_t taps = conv.w_shape[a];
    std::vector<Joint> longer;
    for (const Joint& joint : joints) {
      for (int64_t o = 0; o < narrow[a]; ++o) {
        for (int64_t t = 0, i = o * axis.stride - axis.low; t < taps && i < wide[a]; ++t, i += axis.dilation) {
          const int64_t stored = conv.mode == Mode::convolution ? taps - 1 - t : t;
          if (i >= 0)
            longer.push_back({joint.narrow * narrow[a] + o, joint.wide * wide[a] + i, joint.tap * taps + stored});
        }
      }
    }
    joints = std::move(longer);
  }
  return joints;
}

}  // namespace

std::vector<Product> products_of(const Case& problem) {
  const Conv& conv = problem.conv();
  const Role narrow_role = problem.op == Op::conv_transpose ? Role::x : Role::y;
  const Role wide_role = problem.op == Op::conv_transpose ? Role::y : Role::x;
  const Dims narrow = shape_of(problem, narrow_role);
  const Dims wide = shape_of(problem, wide_role);
  const std::vector<Joint> joints = joints_of(conv, narrow, wide);
  const auto plane = [](const Dims& shape) { return element_count({shape.begin() + 2, shape.end()}); };
  const ByRole<int64_t> planes{{plane(conv.x_shape), plane(conv.w_shape), plane(shape_of(problem, Role::y))}};
  const std::array<Role, 2> factors = factor_roles(problem.op);
  const Role output = output_role(problem.op);

  std::vector<Product> products;
  products.reserve(wide[0] * narrow[1] * conv.w_shape[1] * joints.size());
  ByRole<int64_t> at;
  for (int64_t n = 0; n < wide[0]; ++n) {
    for (int64_t k = 0; k < narrow[1]; ++k) {
      const int64_t first_channel = k / (narrow[1] / conv.groups) * conv.w_shape[1];
      for (int64_t c = 0; c < conv.w_shape[1]; ++c) {
        for (const Joint& joint : joints) {
          at[narrow_role] = (n * narrow[1] + k) * planes[narrow_role] + joint.narrow;
          at[wide_role] = (n * wide[1] + first_channel + c) * planes[wide_role] + joint.wide;
          at[Role::w] = (k * conv.w_shape[1] + c) * planes[Role::w] + joint.tap;
          products.push_back({static_cast<int32_t>(at[output]), static_cast<int32_t>(at[factors[0]]),
                              static_cast<int32_t>(at[factors[1]])});
        }
      }
    }
  }
  return products;
}

}  // namespace kerncheck::selftest
