#include "reference/convolution.hpp"

#include "ops/conv/family.hpp"
#include "ops/geometry.hpp"
#include "reference/epilogue.hpp"
#include "reference/evaluate.hpp"
#include "reference/product_loop.hpp"

// With i = o * stride + t * dilation - low on each spatial axis, and t' = t, or taps - 1 - t in convolution mode:
//
//   conv_forward          y[n, k, o]  = sum over c, t of  x[n, c, i] * w[k, c, t']
//   conv_backward_data    x[n, c, i]  = sum over k, t of  y[n, k, o] * conj(w[k, c, t'])
//   conv_backward_filter  w[k, c, t'] = sum over n, o of  y[n, k, o] * conj(x[n, c, i])
//   conv_transpose        y[n, k, i]  = sum over c, t of  x[n, c, o] * w[c, k, t']
//   conv_backward_bias    bias[k]     = sum over n, o of  y[n, k, o]
//
// where c and k belong to one group, and terms outside a tensor are left out. With a padding mode, an i in the padding
// stands for the element of x that it was filled from. Each op has its own loop: a gradient written as a flipped
// forward call is how a flip comes to be applied to the old output as well.
namespace kerncheck::reference {
namespace {

/// Every case is computed with three spatial axes; the missing leading ones have size 1.
using Point = std::array<int64_t, max_spatial_rank>;

struct Index {
  int64_t outer = 0;
  int64_t channel = 0;
  Point at{};
};

struct Grid {
  explicit Grid(const Dims& shape) : outer(shape[0]), channels(shape[1]) {
    std::copy(shape.begin() + 2, shape.end(), extent.end() - (std::ssize(shape) - 2));
  }

  [[nodiscard]] int64_t flatten(const Index& i) const {
    return (((i.outer * channels + i.channel) * extent[0] + i.at[0]) * extent[1] + i.at[1]) * extent[2] + i.at[2];
  }

  [[nodiscard]] Index locate(int64_t flat) const {
    Index index;
    for (size_t a = extent.size(); a-- > 0; flat /= extent[a]) index.at[a] = flat % extent[a];
    index.channel = flat % channels;
    index.outer = flat / channels;
    return index;
  }

  [[nodiscard]] bool contains(int64_t position, size_t axis) const { return position >= 0 && position < extent[axis]; }

  template <class Visit>
  void for_each_point(Visit visit) const {
    for (int64_t d = 0; d < extent[0]; ++d) {
      for (int64_t h = 0; h < extent[1]; ++h) {
        for (int64_t w = 0; w < extent[2]; ++w) visit(Point{d, h, w});
      }
    }
  }

  /// Visits each point together with the one that `partner_of(position, axis)` gives it, if that lies in `other`.
  template <class Partner, class Visit>
  void for_each_pair(const Grid& other, Partner partner_of, Visit visit) const {
    for (int64_t d = 0; d < extent[0]; ++d) {
      const int64_t other_d = partner_of(d, 0);
      if (!other.contains(other_d, 0)) continue;
      for (int64_t h = 0; h < extent[1]; ++h) {
        const int64_t other_h = partner_of(h, 1);
        if (!other.contains(other_h, 1)) continue;
        for (int64_t w = 0; w < extent[2]; ++w) {
          const int64_t other_w = partner_of(w, 2);
          if (other.contains(other_w, 2)) visit(Point{d, h, w}, Point{other_d, other_h, other_w});
        }
      }
    }
  }

  int64_t outer;
  int64_t channels;
  Point extent{1, 1, 1};
};

template <class Accumulator>
class Loops {
  using Factor = typename Accumulator::Factor;
  using Factors = typename Accumulator::Factors;

 public:
  Loops(const Case& problem, const Factors& factors)
      : op_(problem.op),
        groups_(problem.conv().groups),
        reversed_(problem.conv().mode == Mode::convolution),
        padding_mode_(problem.conv().padding_mode),
        x_grid_(shape_of(problem, Role::x)),
        w_grid_(shape_of(problem, Role::w)),
        y_grid_(shape_of(problem, Role::y)),
        factors_(factors) {
    std::ranges::copy(problem.conv().axes, axes_.end() - std::ssize(problem.conv().axes));
  }

  [[nodiscard]] Accumulator element(int64_t flat) const {
    static_assert(std::size(conv_ops) == 5, "each op needs a loop of its own");
    if (op_ == Op::conv_forward) return forward(y_grid_.locate(flat));
    if (op_ == Op::conv_backward_data) return backward_data(x_grid_.locate(flat));
    if (op_ == Op::conv_backward_filter) return backward_filter(w_grid_.locate(flat));
    if (op_ == Op::conv_backward_bias) return backward_bias(flat);
    return transpose(y_grid_.locate(flat));
  }

 private:
  [[nodiscard]] Accumulator forward(const Index& out) const {
    const int64_t channels = w_grid_.channels;
    const int64_t first_channel = out.channel / (w_grid_.outer / groups_) * channels;
    Accumulator sum;
    const auto i_of = [&](int64_t t, size_t a) { return position_under(out.at[a], t, a); };
    w_grid_.for_each_pair(x_grid_, i_of, [&](const Point& t, const Point& i) {
      const Point tap = stored_tap(t);
      for (int64_t c = 0; c < channels; ++c) sum.add(x({out.outer, first_channel + c, i}), w({out.channel, c, tap}));
    });
    return sum;
  }

  [[nodiscard]] Accumulator backward_data(const Index& out) const {
    const int64_t filters = w_grid_.outer / groups_;
    const int64_t first_filter = out.channel / w_grid_.channels * filters;
    const int64_t c = out.channel % w_grid_.channels;
    Accumulator sum;
    for_each_copy(out.at, [&](const Point& i) {
      const auto o_of = [&](int64_t t, size_t a) { return window_over(i[a], t, a); };
      w_grid_.for_each_pair(y_grid_, o_of, [&](const Point& t, const Point& o) {
        const Point tap = stored_tap(t);
        for (int64_t k = first_filter; k < first_filter + filters; ++k) {
          sum.add_conjugated(y({out.outer, k, o}), w({k, c, tap}));
        }
      });
    });
    return sum;
  }

  [[nodiscard]] Accumulator backward_filter(const Index& out) const {
    const int64_t k = out.outer;
    const int64_t c = k / (w_grid_.outer / groups_) * w_grid_.channels + out.channel;
    const Point t = stored_tap(out.at);
    Accumulator sum;
    const auto i_of = [&](int64_t o, size_t a) { return position_under(o, t[a], a); };
    for (int64_t n = 0; n < y_grid_.outer; ++n) {
      y_grid_.for_each_pair(x_grid_, i_of, [&](const Point& o, const Point& i) {
        sum.add_conjugated(y({n, k, o}), x({n, c, i}));
      });
    }
    return sum;
  }

  [[nodiscard]] Accumulator backward_bias(int64_t k) const {
    Accumulator sum;
    for (int64_t n = 0; n < y_grid_.outer; ++n)
      y_grid_.for_each_point([&](const Point& o) { sum.add(y({n, k, o}), Factor(1)); });
    return sum;
  }

  [[nodiscard]] Accumulator transpose(const Index& out) const {
    const int64_t channels = w_grid_.outer / groups_;
    const int64_t first_channel = out.channel / w_grid_.channels * channels;
    const int64_t k = out.channel % w_grid_.channels;
    Accumulator sum;
    const auto o_of = [&](int64_t t, size_t a) { return window_over(out.at[a], t, a); };
    w_grid_.for_each_pair(x_grid_, o_of, [&](const Point& t, const Point& o) {
      const Point tap = stored_tap(t);
      for (int64_t c = first_channel; c < first_channel + channels; ++c) sum.add(x({out.outer, c, o}), w({c, k, tap}));
    });
    return sum;
  }

  /// The position in x that a position of the padded x is filled from. With zeros, one in the padding stays outside.
  [[nodiscard]] int64_t source_of(int64_t i, size_t axis) const {
    const int64_t size = x_grid_.extent[axis];
    switch (i >= 0 && i < size ? PaddingMode::zeros : padding_mode_) {
      case PaddingMode::zeros: break;
      case PaddingMode::reflect: return i < 0 ? -i : 2 * (size - 1) - i;
      case PaddingMode::replicate: return i < 0 ? 0 : size - 1;
      case PaddingMode::circular: return i < 0 ? i + size : i - size;
    }
    return i;
  }

  /// Visits each position of the padded x that is filled from `at`, which is one of them.
  template <class Visit>
  void for_each_copy(const Point& at, Visit visit) const {
    if (padding_mode_ == PaddingMode::zeros) return visit(at);
    std::array<Dims, max_spatial_rank> copies;
    for (size_t a = 0; a < copies.size(); ++a) {
      const int64_t size = x_grid_.extent[a];
      copies[a] = {at[a]};
      for (int64_t i = -axes_[a].low; i < size + axes_[a].high; ++i) {
        if (i == 0) i = size;
        if (i < size + axes_[a].high && source_of(i, a) == at[a]) copies[a].push_back(i);
      }
    }
    for (const int64_t d : copies[0]) {
      for (const int64_t h : copies[1]) {
        for (const int64_t w : copies[2]) visit(Point{d, h, w});
      }
    }
  }

  /// On axis a: the position in x, from o and t.
  [[nodiscard]] int64_t position_under(int64_t o, int64_t t, size_t a) const {
    return source_of(o * axes_[a].stride + t * axes_[a].dilation - axes_[a].low, a);
  }

  /// On axis a: o, from i and t. It is negative, and so outside, if the stride steps over it.
  [[nodiscard]] int64_t window_over(int64_t i, int64_t t, size_t a) const {
    const int64_t start = i + axes_[a].low - t * axes_[a].dilation;
    if (start < 0 || axes_[a].stride == 1) return start;
    return start % axes_[a].stride == 0 ? start / axes_[a].stride : -1;
  }

  /// t' from t, and t from t'.
  [[nodiscard]] Point stored_tap(const Point& t) const {
    const Point& taps = w_grid_.extent;
    return reversed_ ? Point{taps[0] - 1 - t[0], taps[1] - 1 - t[1], taps[2] - 1 - t[2]} : t;
  }

  [[nodiscard]] const Factor& x(const Index& i) const { return factors_[Role::x][x_grid_.flatten(i)]; }
  [[nodiscard]] const Factor& w(const Index& i) const { return factors_[Role::w][w_grid_.flatten(i)]; }
  [[nodiscard]] const Factor& y(const Index& i) const { return factors_[Role::y][y_grid_.flatten(i)]; }

  Op op_;
  int64_t groups_;
  bool reversed_;
  PaddingMode padding_mode_;
  std::array<ConvAxis, max_spatial_rank> axes_{};
  Grid x_grid_;
  Grid w_grid_;
  Grid y_grid_;
  Factors factors_;
};

WideValues convolution(const Case& problem, const Operands& operands) {
  return Epilogue(problem, operands).apply(convolution_sums(problem, std::array{&operands})[0].sums);
}

}  // namespace

std::vector<ProductSums> convolution_sums(const Case& problem, OperandSets sets) {
  return ProductLoop<Loops>(problem, longest_sum(problem)).sum(sets);
}

}  // namespace kerncheck::reference

namespace kerncheck {

template <>
const reference::Definition& family_piece<reference::Definition, FamilyId::conv>() {
  static const reference::Definition definition{reference::convolution};
  return definition;
}

}  // namespace kerncheck
