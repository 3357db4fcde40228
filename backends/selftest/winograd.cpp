#include "backends/selftest/compute.hpp"

#include <cmath>

namespace kerncheck::selftest {
namespace {

using Rows = std::vector<Reals>;

/// The three matrices of Toom-Cook multiplication, with the last point at infinity.
struct ToomCook {
  ToomCook(int64_t outputs, int64_t taps)
      : size(outputs + taps - 1), for_filter(size, Reals(taps)), for_input(size), for_output(outputs, Reals(size)) {
    constexpr std::array<double, 12> points{0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1. / 3, -1. / 3, 4};
    const int64_t last = size - 1;
    for (int64_t j = 0; j < size; ++j) {
      Reals& polynomial = for_input[j] = {1};
      double divisor = 1;
      for (int64_t other = 0; other < last; ++other) {
        if (other == j) continue;
        polynomial.insert(polynomial.begin(), 0);
        for (size_t k = 0; k + 1 < polynomial.size(); ++k) polynomial[k] -= points[other] * polynomial[k + 1];
        if (j < last) divisor *= points[j] - points[other];
      }
      polynomial.resize(size);
      for (int64_t k = 0; k < taps && j < last; ++k) for_filter[j][k] = std::pow(points[j], k) / divisor;
      for (int64_t i = 0; i < outputs && j < last; ++i) for_output[i][j] = std::pow(points[j], i);
    }
    for_filter[last].back() = for_output.back()[last] = 1;
  }

  int64_t size;
  Rows for_filter;
  Rows for_input;
  Rows for_output;
};

/// out(a, b, i, j) is the sum over c, s and t of image(a, c, i + s, j + t) * filter(b, c, s, t). Each direction of a
/// convolution is one of these for each group. The readers give 0 outside their tensors.
struct Correlation {
  using Reader = std::function<double(int64_t, int64_t, int64_t, int64_t)>;
  Dims out_shape;
  /// c, s and t.
  Dims summed_shape;
  Reader image;
  Reader filter;
  std::function<int64_t(const Dims&)> out_index;
};

class WinogradKernel {
 public:
  WinogradKernel(int64_t outputs, int64_t taps, std::optional<DType> tile_dtype)
      : outputs_(outputs), taps_(taps), tile_dtype_(tile_dtype), matrices_(outputs, taps) {}

  Reals operator()(const RealProblem& real) const {
    Reals sums = real.zeros();
    for (int64_t group = 0; group < real.problem.conv().groups; ++group) correlate(real, of_group(real, group), sums);
    return sums;
  }

 private:
  static Correlation of_group(const RealProblem& real, int64_t group) {
    const Conv& conv = real.problem.conv();
    const Dims x = conv.x_shape;
    const Dims w = conv.w_shape;
    const Dims y = shape_of(real.problem, Role::y);
    const int64_t filters = w[0] / conv.groups;
    const int64_t k0 = group * filters;
    const int64_t c0 = group * w[1];
    const int64_t top = conv.axes[0].low;
    const int64_t left = conv.axes[1].low;
    const bool flips = (conv.mode == Mode::convolution) != (real.problem.op == Op::conv_backward_data);
    const auto index = [](const Dims& shape, int64_t a, int64_t b, int64_t i, int64_t j) {
      return i < 0 || i >= shape[2] || j < 0 || j >= shape[3] ? -1 : ((a * shape[1] + b) * shape[2] + i) * shape[3] + j;
    };
    const auto tap = [=](int64_t k, int64_t c, int64_t s, int64_t t) {
      return index(w, k0 + k, c, flips ? w[2] - 1 - s : s, flips ? w[3] - 1 - t : t);
    };
    const auto first = [&real](int64_t i) { return i < 0 ? 0 : real.first[i]; };
    const auto second = [&real](int64_t i) { return i < 0 ? 0 : real.second[i]; };
    if (real.problem.op == Op::conv_forward) {
      return {{x[0], filters, y[2], y[3]},
              {w[1], w[2], w[3]},
              [=](auto n, auto c, auto i, auto j) { return first(index(x, n, c0 + c, i - top, j - left)); },
              [=](auto k, auto c, auto s, auto t) { return second(tap(k, c, s, t)); },
              [=](const Dims& at) { return index(y, at[0], k0 + at[1], at[2], at[3]); }};
    }
    if (real.problem.op == Op::conv_backward_data) {
      return {{x[0], w[1], x[2], x[3]},
              {filters, w[2], w[3]},
              [=](auto n, auto k, auto i, auto j) {
                return first(index(y, n, k0 + k, i + top - w[2] + 1, j + left - w[3] + 1));
              },
              [=](auto c, auto k, auto s, auto t) { return second(tap(k, c, s, t)); },
              [=](const Dims& at) { return index(x, at[0], c0 + at[1], at[2], at[3]); }};
    }
    return {{w[1], filters, w[2], w[3]},
            {x[0], y[2], y[3]},
            [=](auto c, auto n, auto i, auto j) { return second(index(x, n, c0 + c, i - top, j - left)); },
            [=](auto k, auto n, auto s, auto t) { return first(index(y, n, k0 + k, s, t)); },
            [=](const Dims& at) { return tap(at[1], at[0], at[2], at[3]); }};
  }

  [[nodiscard]] double stored(double value) const { return tile_dtype_ ? round_to(*tile_dtype_, value).real() : value; }

  /// m * tile * transpose(m), rounded at every step.
  static Reals sandwich(const RealProblem& real, const Rows& m, Reals tile) {
    const size_t width = m[0].size();
    for (int pass = 0; pass < 2; ++pass) {
      const size_t height = tile.size() / width;
      Reals next(m.size() * height);
      for (size_t e = 0; e < next.size(); ++e) {
        const Reals& row = m[e / height];
        const double* line = &tile[e % height * width];
        for (size_t k = 0; k < width; ++k)
          next[e] = real.rounded(next[e] + real.rounded(real.rounded(row[k]) * line[k]));
      }
      tile = std::move(next);
    }
    return tile;
  }

  /// For each channel and each piece of a filter that has more taps than the transform, one after another.
  [[nodiscard]] Reals tiles(const RealProblem& real, const Correlation& correlation, const Correlation::Reader& read,
                            const Rows& m, const Dims& corner) const {
    const Dims& summed = correlation.summed_shape;
    const auto width = std::ssize(m[0]);
    Reals all;
    for_each_element({summed[0], (summed[1] + taps_ - 1) / taps_, (summed[2] + taps_ - 1) / taps_},
                     [&](int64_t /*index*/, const Dims& at) {
                       Reals tile(width * width);
                       for (int64_t e = 0; e < width * width; ++e)
                         tile[e] = read(corner[0], at[0], corner[1] + at[1] * taps_ + e / width,
                                        corner[2] + at[2] * taps_ + e % width);
                       for (const double value : sandwich(real, m, tile)) all.push_back(stored(value));
                     });
    return all;
  }

  void correlate(const RealProblem& real, const Correlation& correlation, Reals& sums) const {
    const Dims& shape = correlation.out_shape;
    const auto area = static_cast<size_t>(matrices_.size * matrices_.size);
    std::vector<Reals> filters;
    for (int64_t b = 0; b < shape[1]; ++b)
      filters.push_back(tiles(real, correlation, correlation.filter, matrices_.for_filter, {b, 0, 0}));
    const Dims grid{shape[0], (shape[2] + outputs_ - 1) / outputs_, (shape[3] + outputs_ - 1) / outputs_};
    for_each_element(grid, [&](int64_t /*index*/, const Dims& place) {
      const Dims corner{place[0], place[1] * outputs_, place[2] * outputs_};
      const Reals images = tiles(real, correlation, correlation.image, matrices_.for_input, corner);
      for (int64_t b = 0; b < shape[1]; ++b) {
        Reals total(area);
        for (size_t first = 0; first < images.size(); first += area) {
          for (size_t e = 0; e < area; ++e)
            total[e] = real.rounded(total[e] + real.rounded(images[first + e] * filters[b][first + e]));
        }
        for (double& value : total) value = stored(value);
        const Reals out = sandwich(real, matrices_.for_output, total);
        for (int64_t e = 0; e < std::ssize(out); ++e) {
          const int64_t i = corner[1] + e / outputs_;
          const int64_t j = corner[2] + e % outputs_;
          if (i < shape[2] && j < shape[3]) sums[correlation.out_index({corner[0], b, i, j})] = out[e];
        }
      }
    });
  }

  int64_t outputs_;
  int64_t taps_;
  std::optional<DType> tile_dtype_;
  ToomCook matrices_;
};

}  // namespace

RealKernel by_winograd(int64_t outputs, int64_t taps, std::optional<DType> tile_dtype) {
  return WinogradKernel(outputs, taps, tile_dtype);
}

}  // namespace kerncheck::selftest
